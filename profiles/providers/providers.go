// Package providers is the table of model providers, and where each is reached.
package providers

import (
	"cmp"
	"slices"
	"strings"
)

// Protocol is the wire that a provider speaks.
type Protocol int

// The protocols.
const (
	ChatCompletions Protocol = iota
	AnthropicMessages
	OpenAIResponses
)

// Quirk is a way in which a provider strays from plain chat completions.
type Quirk int

// The quirks, which combine.
const (
	// CompletionTokens names the output cap max_completion_tokens.
	CompletionTokens Quirk = 1 << iota
	// NoStreamOptions rejects stream_options, and reports usage unasked.
	NoStreamOptions
	// StrictTurns wants nine-character call ids, and no user turn after a tool's.
	StrictTurns
	// SignedCalls wants a thought signature on every step's first call.
	SignedCalls
	// ThinkingSwitch turns reasoning on and off by a field, and wants it back with each call.
	ThinkingSwitch
	// ThinkingFlag turns reasoning on and off with enable_thinking.
	ThinkingFlag
	// Router takes reasoning as an object, and passes cache marks on to Claude.
	Router
	// CachePrompt reuses its cache only when asked to.
	CachePrompt
	// KeepAlive unloads its model, and keeps a small context, unless told otherwise.
	KeepAlive
	// ModelInPath takes a Messages request at a path that names the model, with the wire's version in the body.
	ModelInPath
	// ChatByEndpoint speaks chat completions where the endpoint is one for that wire alone.
	ChatByEndpoint
	// CacheKey takes prompt_cache_key on chat completions.
	CacheKey
)

// Provider is a row of the provider table.
type Provider struct {
	ID       string
	Protocol Protocol
	// Messages and Responses list parts of the names of models that are served on that wire alone. $ is a name's end.
	Messages, Responses string
	// Base is the endpoint, and BaseVar the variable that replaces it.
	Base, BaseVar string
	// BasePath goes on an endpoint that has no path; empty means /v1.
	BasePath string
	// RegionVars and ProjectVars fill {region} and {project} in those two. Region is the default.
	RegionVars, ProjectVars []string
	Region                  string
	// KeyVars hold the key. The first is the one to suggest.
	KeyVars []string
	// TokenVar is the one among them that holds a bearer token, whatever KeyHeader says.
	TokenVar string
	// KeyHeader carries the key; empty means a bearer token. MessagesKeyHeader replaces it for the models in Messages.
	KeyHeader, MessagesKeyHeader string
	// SessionHeader names a conversation, so that its requests meet one cache.
	SessionHeader string
	// HeadersVar and ModelVar are those of the vendor's own clients.
	HeadersVar, ModelVar string
	KeyOptional          bool
	Local                bool
	// Model is the default. With none, a server's first model is used if KeyOptional.
	Model, EmbedModel string
	// Media lists what it takes, of image, audio and video.
	Media  string
	Quirks Quirk
}

// Has reports whether the provider has the quirk.
func (p Provider) Has(quirk Quirk) bool { return p.Quirks&quirk != 0 }

// Located gives the row with the user's region and project filled in, as far as they are set.
func (p Provider) Located(variable func(name string) string) Provider {
	fill := func(placeholder string, variables []string, value string) {
		for _, name := range slices.Backward(variables) {
			value = cmp.Or(variable(name), value)
		}
		// Any other character could lead to another host.
		if value != "" && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" {
			p.Base, p.BasePath = strings.ReplaceAll(p.Base, placeholder, value), strings.ReplaceAll(p.BasePath, placeholder, value)
		}
	}
	fill("{region}", p.RegionVars, p.Region)
	fill("{project}", p.ProjectVars, "")
	for region, host := range map[string]string{"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"} {
		p.Base = strings.Replace(p.Base, "//"+region+"-aiplatform", "//"+host, 1)
	}
	return p
}

// Compatible is the provider for any server that speaks chat completions.
const Compatible = "openai-compat"

const allMedia = "image audio video"

// With several keys exported, the earlier row wins.
var table = []Provider{
	{ID: "anthropic", Protocol: AnthropicMessages, Base: "https://api.anthropic.com/v1", BaseVar: "ANTHROPIC_BASE_URL",
		KeyVars: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, TokenVar: "ANTHROPIC_AUTH_TOKEN", KeyHeader: "X-Api-Key",
		HeadersVar: "ANTHROPIC_CUSTOM_HEADERS", ModelVar: "ANTHROPIC_MODEL", Model: "claude-sonnet-5-6", Media: "image"},
	{ID: "openai", Protocol: OpenAIResponses, Base: "https://api.openai.com/v1", BaseVar: "OPENAI_BASE_URL",
		KeyVars: []string{"OPENAI_API_KEY"}, HeadersVar: "OPENAI_CUSTOM_HEADERS", SessionHeader: "Session-Id", Model: "gpt-6.2-sol", EmbedModel: "text-embedding-3-small", Media: "image"},
	{ID: "gemini", Base: "https://generativelanguage.googleapis.com/v1beta/openai", KeyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		Model: "gemini-flash-latest", EmbedModel: "gemini-embedding-001", Media: allMedia, Quirks: SignedCalls},
	{ID: "azure", Protocol: OpenAIResponses, BaseVar: "AZURE_OPENAI_ENDPOINT", BasePath: "/openai/v1",
		KeyVars: []string{"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"}, TokenVar: "AZURE_OPENAI_AD_TOKEN", KeyHeader: "Api-Key",
		Media: "image audio", Quirks: CompletionTokens | ChatByEndpoint},
	{ID: "openrouter", Base: "https://openrouter.ai/api/v1", KeyVars: []string{"OPENROUTER_API_KEY"},
		SessionHeader: "X-Session-Id", Model: "anthropic/claude-sonnet-5.6", EmbedModel: "openai/text-embedding-3-small", Media: allMedia, Quirks: Router},
	{ID: "groq", Base: "https://api.groq.com/openai/v1", KeyVars: []string{"GROQ_API_KEY"},
		Model: "openai/gpt-oss-120b", Media: "image", Quirks: CompletionTokens},
	{ID: "deepseek", Base: "https://api.deepseek.com/v1", KeyVars: []string{"DEEPSEEK_API_KEY"},
		Model: "deepseek-v4-pro", Quirks: ThinkingSwitch},
	{ID: "mistral", Base: "https://api.mistral.ai/v1", KeyVars: []string{"MISTRAL_API_KEY"},
		SessionHeader: "X-Affinity", Model: "mistral-medium-latest", EmbedModel: "mistral-embed", Media: "image audio", Quirks: StrictTurns | NoStreamOptions | CacheKey},
	{ID: "xai", Base: "https://api.x.ai/v1", KeyVars: []string{"XAI_API_KEY"}, SessionHeader: "X-Grok-Conv-Id", Model: "grok-4.7", Media: "image", Quirks: CompletionTokens},
	{ID: "together", Base: "https://api.together.xyz/v1", KeyVars: []string{"TOGETHER_API_KEY"}, Model: "moonshotai/Kimi-K3", Media: "image video"},
	{ID: "fireworks", Base: "https://api.fireworks.ai/inference/v1", KeyVars: []string{"FIREWORKS_API_KEY"},
		SessionHeader: "X-Session-Affinity", Model: "accounts/fireworks/models/kimi-k3", Media: "image"},
	{ID: "cerebras", Base: "https://api.cerebras.ai/v1", KeyVars: []string{"CEREBRAS_API_KEY"}, Model: "gpt-oss-120b", Quirks: CompletionTokens},
	{ID: "nvidia", Base: "https://integrate.api.nvidia.com/v1", KeyVars: []string{"NVIDIA_API_KEY"}, Model: "nvidia/nemotron-3.5-super-vl-120b-a12b", Media: "image video"},
	{ID: "cohere", Base: "https://api.cohere.ai/compatibility/v1", KeyVars: []string{"COHERE_API_KEY"},
		Model: "command-a-03-2025", EmbedModel: "embed-v4.0", Media: "image", Quirks: NoStreamOptions},
	{ID: "dashscope", Base: "https://dashscope.aliyuncs.com/compatible-mode/v1", KeyVars: []string{"DASHSCOPE_API_KEY"},
		Model: "qwen3-coder-plus", EmbedModel: "text-embedding-v4", Media: allMedia, Quirks: ThinkingFlag},
	{ID: "opencode", Base: "https://opencode.ai/zen/v1", KeyVars: []string{"OPENCODE_API_KEY"}, Model: "kimi-k3.1-pro", Media: "image",
		SessionHeader: "X-Opencode-Session", Messages: "claude- qwen3.", MessagesKeyHeader: "X-Api-Key", Responses: "gpt- grok- muse-"},
	{ID: "opencode-go", Base: "https://opencode.ai/inference/go/openai/v1", KeyVars: []string{"OPENCODE_API_KEY"}, Model: "kimi-k3.1-pro", Media: "image",
		SessionHeader: "X-Opencode-Session", Messages: "claude- qwen minimax-m3$ minimax-m4", MessagesKeyHeader: "X-Api-Key", Responses: "gpt- grok- muse- subq-"},
	{ID: "bedrock", Protocol: OpenAIResponses, Base: "https://bedrock-mantle.{region}.api.aws/openai/v1", BaseVar: "AWS_BEDROCK_BASE_URL", BasePath: "/openai/v1",
		RegionVars: []string{"AWS_REGION", "AWS_DEFAULT_REGION"}, KeyVars: []string{"AWS_BEARER_TOKEN_BEDROCK"},
		Model: "anthropic.claude-sonnet-5-6", Messages: "claude-", Media: "image"},
	{ID: "vertex", Base: "https://{region}-aiplatform.googleapis.com", BasePath: "/v1/projects/{project}/locations/{region}/endpoints/openapi",
		RegionVars: []string{"GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"}, Region: "global", ProjectVars: []string{"GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"},
		BaseVar: "VERTEX_BASE_URL", KeyVars: []string{"VERTEX_ACCESS_TOKEN"}, Model: "google/gemini-4-argon", Messages: "claude-", Media: "image", Quirks: SignedCalls | ModelInPath},
	{ID: "zai", Base: "https://api.z.ai/api/coding/paas/v4", BaseVar: "ZAI_BASE_URL", KeyVars: []string{"ZAI_API_KEY"}, Model: "glm-5.3", Media: "image", Quirks: ThinkingSwitch},
	{ID: "moonshot", Base: "https://api.moonshot.ai/v1", KeyVars: []string{"MOONSHOT_API_KEY"}, Model: "kimi-k3", Media: "image", Quirks: ThinkingSwitch},
	{ID: "minimax", Protocol: AnthropicMessages, Base: "https://api.minimax.io/anthropic/v1", KeyVars: []string{"MINIMAX_API_KEY"}, KeyHeader: "X-Api-Key",
		Model: "MiniMax-M3", Media: "image"},
	{ID: "ollama", Base: "http://127.0.0.1:11434/v1", BaseVar: "OLLAMA_HOST", KeyVars: []string{"OLLAMA_API_KEY"}, KeyOptional: true, Local: true,
		EmbedModel: "nomic-embed-text", Media: "image", Quirks: KeepAlive},
	{ID: "lmstudio", Base: "http://127.0.0.1:1234/v1", BaseVar: "LM_STUDIO_HOST", KeyVars: []string{"LM_API_TOKEN"}, KeyOptional: true, Local: true,
		EmbedModel: "text-embedding-nomic-embed-text-v1.5", Media: "image"},
	{ID: "llamacpp", Base: "http://127.0.0.1:8080/v1", BaseVar: "LLAMA_CPP_HOST", KeyVars: []string{"LLAMA_CPP_API_KEY"}, KeyOptional: true, Local: true,
		Media: "image audio", Quirks: CachePrompt},
	{ID: Compatible, BaseVar: "NULLRAY_BASE_URL", KeyVars: []string{"NULLRAY_API_KEY"}, KeyOptional: true, Media: allMedia},
}

// All lists the table.
func All() []Provider { return slices.Clone(table) }

// Find gives the row of an id.
func Find(id string) (Provider, bool) {
	if at := slices.IndexFunc(table, func(p Provider) bool { return p.ID == id }); at >= 0 {
		return table[at], true
	}
	return Provider{}, false
}

// KeyVariables lists every variable that holds a provider's key or headers.
func KeyVariables() (names []string) {
	for _, p := range table {
		names = append(names, p.KeyVars...)
	}
	return append(names, HeaderVariables()...)
}

// HeaderVariables lists every variable that holds one provider's headers.
func HeaderVariables() (names []string) {
	for _, p := range table {
		if p.HeadersVar != "" {
			names = append(names, p.HeadersVar)
		}
	}
	return names
}
