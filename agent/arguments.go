package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Decode reads a call's arguments, with an error that a model can act on.
func Decode[Args any](raw json.RawMessage) (args Args, err error) {
	err = json.Unmarshal(raw, &args)
	if err == nil {
		return args, nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return args, fmt.Errorf("the argument %s cannot be a JSON %s%s", strings.ToLower(mismatch.Field), mismatch.Value, wanted(mismatch.Type))
	}
	return args, errors.New("the arguments must be one JSON object")
}

// wanted tells a model what to write instead.
func wanted(t reflect.Type) string {
	if t == nil {
		return ""
	}
	return map[reflect.Kind]string{
		reflect.Bool: "; give true or false, without quotes", reflect.String: "; give a string",
		reflect.Slice: "; give an array, without quotes around it", reflect.Struct: "; give an object, without quotes around it",
	}[t.Kind()]
}

// Typed makes a Runner of a function that takes decoded arguments and gives text.
func Typed[Args any](run func(context.Context, Args, Call) (string, error)) Runner {
	return func(ctx context.Context, call Call) (result Result) {
		args, err := Decode[Args](call.Args)
		if err == nil {
			result.Text, err = run(ctx, args, call)
		}
		if err != nil {
			return Failure("%v", err)
		}
		return result
	}
}

// Number is a whole number that also takes the quoted form that small models write.
type Number int

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(Unquoted(data, "0"), 64)
	if err != nil || !(value > -1e12 && value < 1e12) {
		return &json.UnmarshalTypeError{Value: "value " + string(data) + "; give a whole number"}
	}
	*n = Number(value)
	return nil
}

// Flag is a boolean that also takes the quoted form.
type Flag bool

// UnmarshalJSON implements json.Unmarshaler.
func (f *Flag) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseBool(Unquoted(data, "false"))
	if err != nil {
		return &json.UnmarshalTypeError{Value: "value " + string(data) + "; give true or false"}
	}
	*f = Flag(value)
	return nil
}

// Unquoted gives a JSON scalar's text, or absent if it is null or empty.
func Unquoted(data []byte, absent string) string {
	if text := strings.Trim(string(data), `"`); text != "" && text != "null" {
		return text
	}
	return absent
}

// Missing is the error for an argument that a call must have.
func Missing(name string) error { return fmt.Errorf("the argument %s is missing", name) }
