package setting

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"nullray/profiles/providers"
)

// The model and how it is reached.
var (
	ProviderID = Choice(Entry{Name: "NULLRAY_PROVIDER", Flag: "provider", Short: "p", Arg: "ID", Group: GroupModel,
		Help: "the provider; by default an exported key's, then another tool's, then a local server"}, providerOptions()...)
	Model = Text(Entry{Name: "NULLRAY_MODEL", Flag: "model", Short: "m", Arg: "NAME", Group: GroupModel,
		Help: "the model; by default the provider's usual one"})
	ListModels = Switch(Entry{Flag: "list-models", Group: GroupModel, Help: "list the provider's models and exit"})
	BaseURL    = Text(Entry{Name: "NULLRAY_BASE_URL", Arg: "URL", Secret: true, Group: GroupModel,
		Help: "the provider's endpoint; one with no path gets /v1"})
	APIKey     = Text(Entry{Name: "NULLRAY_API_KEY", Arg: "KEY", Secret: true, Group: GroupModel, Help: "the provider's key"})
	KeyCommand = Text(Entry{Name: "NULLRAY_API_KEY_COMMAND", Arg: "COMMAND", Secret: true, Group: GroupModel,
		Help: "a shell command that prints the provider's key; run outside the jail, and again when the key is refused"})
	Headers = Define(Entry{Name: "NULLRAY_HEADERS", Arg: "LINES", Secret: true, Group: GroupModel,
		Help: "further headers for the provider, a line of Name: value each"}, providers.ParseHeaders)
	Adopt = Switch(Entry{Name: "NULLRAY_ADOPT", Default: "1", Group: GroupModel,
		Help: "use other agents' files in your home folder: an unset provider, model or key; instructions, skills, commands and deny rules"})
	_ = Switch(Entry{Flag: "no-adopt", Sets: []Assignment{{Adopt.Entry, "0"}}, Group: GroupModel,
		Help: "read no other agent's config"})
	LocalProbe = Switch(Entry{Name: "NULLRAY_LOCAL_PROBE", Default: "1", Group: GroupModel,
		Help: "with no provider, look for Ollama, LM Studio and llama.cpp"})

	Reasoning = Choice(Entry{Name: "NULLRAY_REASONING", Arg: "EFFORT", Group: GroupModel, Help: "reasoning effort"},
		Named("none", "off"), Named("minimal"), Named("low"), Named("medium"), Named("high"), Named("xhigh"), Named("max"))
	Temperature = Float(Entry{Name: "NULLRAY_TEMPERATURE", Arg: "N", Group: GroupModel, Help: "sampling temperature"}, 0, 2)
	TopP        = Float(Entry{Name: "NULLRAY_TOP_P", Arg: "N", Group: GroupModel, Help: "nucleus sampling"}, 0, 1)
	MaxTokens   = Int(Entry{Name: "NULLRAY_MAX_TOKENS", Arg: "N", Group: GroupModel, Help: "cap on one reply, in tokens"}, 1, 10_000_000)
	ContextSize = Int(Entry{Name: "NULLRAY_CONTEXT", Arg: "N", Group: GroupModel,
		Help: "the model's context in tokens, which Ollama is also told to use"}, 256, 100_000_000)
	Catalog = Text(Entry{Name: "NULLRAY_CATALOG", Arg: "ROWS", Group: GroupModel,
		Help: "your own facts about models, such as: my-model context=64000 price=1/4"})
	Stream = Switch(Entry{Name: "NULLRAY_STREAM", Default: "1", Group: GroupModel, Help: "ask the provider to stream replies"})

	HTTPRetries = Int(Entry{Name: "NULLRAY_HTTP_RETRIES", Arg: "N", Default: "3", Group: GroupModel,
		Help: "retries after a server error or a broken stream; if set, also for a busy provider, which is otherwise outwaited"}, 0, 100)
	HTTPTimeout = Duration(Entry{Name: "NULLRAY_HTTP_TIMEOUT", Arg: "SEC", Default: "300", Group: GroupModel,
		Help: "how long a provider may stay silent, before or within a reply; 0 is for ever"})
	Fallbacks = List(Entry{Name: "NULLRAY_PROVIDER_FALLBACKS", Arg: "LIST", Group: GroupModel,
		Help: "each PROVIDER or PROVIDER/MODEL to try when the provider fails"}, parseFallback)

	EmbedProvider = Choice(Entry{Name: "NULLRAY_EMBED_PROVIDER", Arg: "ID", Group: GroupModel,
		Help: "the provider of embeddings; by default the chat provider"}, providerOptions()...)
	EmbedModel = Text(Entry{Name: "NULLRAY_EMBED_MODEL", Arg: "NAME", Group: GroupModel, Help: "the embedding model"})

	OllamaKeepAlive = Define(Entry{Name: "NULLRAY_OLLAMA_KEEP_ALIVE", Arg: "TIME", Default: "30m", Group: GroupModel,
		Help: "how long Ollama keeps the model loaded; 0 leaves it to Ollama, -1 is for ever"}, parseKeepAlive)
	GGUFSample = Switch(Entry{Name: "NULLRAY_GGUF_SAMPLE", Default: "1", Group: GroupModel,
		Help: "hold a local model's temperature to 0.2 while it has tools"})
)

func providerOptions() []Option[string] {
	options := make([]Option[string], len(providers.All()))
	for i, p := range providers.All() {
		options[i] = Named(p.ID)
	}
	return options
}

// ModelRef names a model. An empty part is the current provider, or that provider's default.
type ModelRef struct{ Provider, Model string }

// ParseModelRef reads PROVIDER, PROVIDER/MODEL or MODEL.
func ParseModelRef(text string) ModelRef {
	id, model, _ := strings.Cut(text, "/")
	if p, known := providers.Find(strings.ToLower(id)); known {
		return ModelRef{p.ID, model}
	}
	return ModelRef{Model: text}
}

func (r ModelRef) String() string { return strings.Trim(r.Provider+"/"+r.Model, "/") }

func parseFallback(text string) (ModelRef, error) {
	ref := ParseModelRef(text)
	if ref.Provider == "" {
		return ref, errors.New("use PROVIDER or PROVIDER/MODEL, such as groq or ollama/qwen3")
	}
	return ref, nil
}

// parseKeepAlive gives a duration with a unit, which is all that Ollama takes in a string.
func parseKeepAlive(text string) (string, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	span, err := time.ParseDuration(strings.ToLower(text))
	if err != nil {
		return "", errors.New("use a time such as 30m or 2h, 0 or -1")
	}
	if span == 0 {
		return "", nil
	}
	return strings.ToLower(text), nil
}
