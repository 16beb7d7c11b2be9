package scripted

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// isVertexClaude reports whether a path is Vertex AI's for the Messages wire.
func isVertexClaude(path string) bool {
	return regexp.MustCompile(`/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/[^/]+:(streamR|r)awPredict$`).MatchString(path)
}

// checkCloud holds the rules of the clouds that resell a wire, which it tells by their paths.
func (r *Request) checkCloud() error {
	address, _ := url.Parse(r.Path)
	version := address.Query().Get("api-version")
	switch {
	case strings.Contains(address.Path, "Predict") && isVertexClaude(address.Path):
		return r.fromVertex(path.Base(address.Path))
	case strings.HasPrefix(address.Path, "/openai/v1/") && version != "" && version != "v1" && version != "preview":
		return errors.New("API version not supported")
	case strings.HasPrefix(address.Path, "/openai/") && !strings.HasPrefix(address.Path, "/openai/v1/") && version == "":
		return errors.New("api-version is required")
	case strings.Contains(address.Path, "/deployments/") && r.Wire != Chat:
		return errors.New("a deployment's path serves no responses")
	case strings.HasSuffix(address.Path, "/openai/v1/messages"):
		return errors.New("messages are served under /anthropic")
	}
	return nil
}

// fromVertex moves the model and the version to where Anthropic's own API has them.
func (r *Request) fromVertex(modelAndMethod string) error {
	model, method, _ := strings.Cut(modelAndMethod, ":")
	switch {
	case r.Get("model").Exists():
		return errors.New("model: Extra inputs are not permitted")
	case r.Get("anthropic_version").Str != "vertex-2023-10-16":
		return errors.New("anthropic_version: Field required")
	case r.Stream != (method == "streamRawPredict"), r.Header.Get("Authorization") == "":
		return errors.New("the method must match stream, and have a bearer token")
	}
	r.Model = model
	r.Header.Set("Anthropic-Version", "2023-06-01")
	return nil
}

// checkSchema holds what Anthropic and OpenAI ask of a tool's arguments.
func checkSchema(tool gjson.Result) (err error) {
	schema := gjson.Parse(cmp.Or(tool.Get("function.parameters").Raw, tool.Get("parameters").Raw, tool.Get("input_schema").Raw))
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "enum", "not", `\$ref`} {
		if schema.Get(keyword).Exists() {
			return fmt.Errorf("a tool's schema may not have %s at the top level", keyword)
		}
	}
	schema.Get("properties").ForEach(func(name, property gjson.Result) bool {
		if len(name.Str) > 64 || strings.Trim(strings.ToLower(name.Str), "abcdefghijklmnopqrstuvwxyz0123456789_.-") != "" {
			err = errors.New("property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'")
		} else if property.Get("type").Str == "array" && !property.Get("items").IsObject() {
			err = fmt.Errorf("%s: array schema missing items", name.Str)
		}
		return err == nil
	})
	return err
}
