package controls

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/app"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

// changeable are the settings that the agent reads at each use, and that have no command of their own.
func changeable() []*setting.Entry {
	return []*setting.Entry{setting.AgentSteps.Entry, setting.Speculate.Entry, setting.Collapse.Entry, setting.ViewAuto.Entry, setting.Mouse.Entry, setting.Notify.Entry}
}

func shortName(entry *setting.Entry) string {
	return strings.ToLower(strings.TrimPrefix(entry.Name, setting.Prefix))
}

func settingNames() (names []string) {
	for _, entry := range setting.Table() {
		if entry.Name != "" {
			names = append(names, shortName(entry))
		}
	}
	return names
}

func findSetting(name string) (*setting.Entry, error) {
	name = shortName(&setting.Entry{Name: strings.ToUpper(name)})
	for _, entry := range setting.Table() {
		if entry.Name != "" && shortName(entry) == name {
			return entry, nil
		}
	}
	return nil, fmt.Errorf("%s is not a setting%s", name, setting.DidYouMean(name, settingNames()))
}

func (c controls) settings(_ context.Context, args string) error {
	if args == "" {
		c.listSettings()
		return nil
	}
	name, value, _ := strings.Cut(strings.Replace(args, "=", " ", 1), " ")
	entry, err := findSetting(name)
	if err == nil && value != "" {
		err = c.changeSetting(entry, value)
	}
	if err == nil {
		c.table(c.describeSetting(entry))
		c.UI.Print(entry.Help)
	}
	return err
}

func (c controls) changeSetting(entry *setting.Entry, value string) error {
	if slices.Contains(changeable(), entry) {
		return c.Set(entry, value)
	}
	if slices.ContainsFunc(c.Commands, func(command app.Command) bool { return command.Name == shortName(entry) && !command.FromFile }) {
		return fmt.Errorf("%s has a command of its own: /%s", entry.Name, shortName(entry))
	}
	return fmt.Errorf("%s does not change here; set it in %s, and start again with nullray --continue", entry.Name, c.ShortPath(c.Settings().Dirs.EnvFile()))
}

func (c controls) listSettings() {
	var rows []string
	for _, entry := range setting.Table() {
		if entry.Name != "" && (c.Settings().Has(entry) || slices.Contains(changeable(), entry)) {
			rows = append(rows, c.describeSetting(entry))
		}
	}
	c.table(rows...)
	c.UI.Print("/settings NAME explains one; keep a value in " + c.ShortPath(c.Settings().Dirs.EnvFile()))
}

func (c controls) describeSetting(entry *setting.Entry) string {
	if entry.Secret {
		return entry.Name + "\t(never shown)"
	}
	value := c.Settings().Values[entry.Key()]
	text, source := cmp.Or(value.Text, entry.Default, "(unset)"), value.Source.String()
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		text = address.Scheme + "://" + address.Host // the rest may hold a token
	}
	if value.Source == setting.Flag {
		source = "this run"
	}
	return entry.Name + "\t" + safetext.Line(strings.ReplaceAll(text, "\x00", ", ")) + "\t" + source
}

func (c controls) smartShift(_ context.Context, state string) error {
	toggled := strconv.FormatBool(!setting.SmartShift.In(c.Settings()))
	if err := c.Set(setting.SmartShift.Entry, cmp.Or(state, toggled)); err != nil {
		return err
	}
	if setting.SmartShift.In(c.Settings()) {
		c.UI.Print("SmartShift is on: from edit mode, the model picks the mode for each request")
	} else {
		c.UI.Print("SmartShift is off")
	}
	return nil
}
