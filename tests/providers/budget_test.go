package providers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/agent/model"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// spend runs print mode on a model whose every request reads 100,000 tokens.
func spend(t *testing.T, answer func(*scripted.Request) scripted.Reply, prepare func(*harness.Home), args ...string) (report gjson.Result, requests int) {
	t.Parallel()
	server := scripted.NewFunc(t, func(r *scripted.Request) scripted.Reply {
		reply := answer(r)
		reply.PromptTokens = 100_000
		return reply
	})
	home := server.NewHome(t, "NULLRAY_CONTEXT=1000000")
	prepare(home)
	out, _ := home.Command(append([]string{"--output-format", "json"}, args...)...).Output()
	return gjson.ParseBytes(out), len(server.Requests())
}

func busy(r *scripted.Request) scripted.Reply {
	reply := scripted.Use("grep_files", fmt.Sprintf(`{"pattern":"x%d"}`, r.Number))
	reply.Text = fmt.Sprint("step ", r.Number)
	return reply
}

func TestACostLimitEndsTheRunWithWhatItHas(t *testing.T) {
	priced := func(home *harness.Home) {
		home.Env = append(home.Env, "NULLRAY_PROVIDER=anthropic", "NULLRAY_MODEL=claude-haiku-4-5")
	}
	report, requests := spend(t, busy, priced, "--print", "--max-cost", "0.25", "go")
	equal(t, requests, 3) // at a dollar for a million
	equal(t, report.Get("[ok,stopped,text,exit_code]").Raw, `[false,"budget","step 3",1]`)
	contains(t, report.Get("err").Str, "has cost ~$0.30", "--max-cost is 0.25")
}

func TestACostLimitRefusesAModelWithNoPrice(t *testing.T) {
	report, requests := spend(t, busy, func(home *harness.Home) { home.Env = append(home.Env, "NULLRAY_MAX_COST=5") }, "--print", "go")
	equal(t, requests, 0)
	equal(t, report.Get("exit_code").Int(), 2)
	contains(t, report.Get("err").Str, "openai-compat/scripted has no known price")
}

func TestATokenLimitCoversSubagents(t *testing.T) {
	report, requests := spend(t, func(r *scripted.Request) scripted.Reply {
		if r.Number == 1 {
			return scripted.Use("task", `{"prompt":"look around"}`)
		}
		return busy(r)
	}, func(home *harness.Home) { home.Env = append(home.Env, "NULLRAY_MAX_TOTAL_TOKENS=350000") }, "--print", "go")
	equal(t, requests, 4)
	equal(t, report.Get("stopped").Str, "budget")
}

func TestAHuntThatRunsOutKeepsItsFindingsAndPassesNoGate(t *testing.T) {
	report, requests := spend(t, func(*scripted.Request) scripted.Reply {
		return scripted.Say("major|a.py:1|evaluates its input\nFINDINGS: 1")
	}, func(home *harness.Home) { home.Write("a.py", "eval(input())\n") }, "--hunt", "--print", "--fail-on-findings", "--max-total-tokens", "1")
	equal(t, requests, 1)
	equal(t, report.Get("[stopped,findings.count,findings.items.0.path]").Raw, `["budget",1,"a.py"]`)
	equal(t, report.Get("exit_code").Int() > 0, true)
}

func TestAReplyWithNoCountsIsCountedByItsSize(t *testing.T) {
	k := newTalk(t, scripted.Chat, "NULLRAY_MAX_TOTAL_TOKENS=1000")
	k.step(chatStream(`{"content":"` + strings.Repeat("word ", 1000) + `"}`))
	_, err := k.try()
	failsWith(t, err, model.ErrOverBudget.Error(), "--max-total-tokens is 1000")
}

func TestUsageCountsWhatTheBudgetDoes(t *testing.T) {
	t.Parallel()
	server := scripted.NewFunc(t, func(*scripted.Request) scripted.Reply {
		return chatStream(`{"content":"` + strings.Repeat("word ", 1000) + `"}`)
	})
	out, _ := server.NewHome(t, "NULLRAY_CATALOG=scripted price=1000/1000").Command("--print", "--output-format", "json", "go").Output()
	equal(t, gjson.GetBytes(out, "usage.[completion_tokens,tokens_estimated,cost_known,cost_estimated]").Raw, "[1250,true,true,true]")
}

func TestACostThatLeavesRepliesOutIsNotKnown(t *testing.T) {
	report, _ := spend(t, func(r *scripted.Request) scripted.Reply {
		return []scripted.Reply{busy(r), scripted.Fail(500, "down"), scripted.Say("done")}[r.Number-1]
	}, func(home *harness.Home) {
		home.Env = append(home.Env, "NULLRAY_CATALOG=scripted price=1/1", "NULLRAY_HTTP_RETRIES=0", "NULLRAY_PROVIDER_FALLBACKS=openai-compat/other")
	}, "--print", "go")
	equal(t, report.Get("[text,usage.prompt_tokens,usage.cost_known]").Raw, `["done",200000,false]`)
}
