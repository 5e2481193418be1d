package localmodel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	// TrainedWindow is the context that the model claims to have been trained for.
	TrainedWindow = 65_536

	width     = 64
	alignment = 32
	// certainty is a logit so far above the others that no sampler picks another token.
	certainty = 10
)

// The types of GGUF's values and of its tokens.
const (
	typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray uint32 = 4, 5, 6, 7, 8, 9

	tokenNormal, tokenUnknown, tokenControl, tokenUserDefined, tokenByte int32 = 1, 2, 3, 4, 6
)

// jinjaTemplate is ChatML with tools, for llama.cpp.
const jinjaTemplate = `{%- if tools %}<|im_start|>system
<tools>{% for tool in tools %}
{{ tool | tojson }}{% endfor %}
</tools><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}`

// gguf returns a model that answers everything with one token, whose text is says.
//
// Its one block adds nothing, so the next token depends on the last alone: that
// token leads to the end of the answer, and every other leads to that token.
// Any other text is a token for each byte.
func gguf(says string) []byte {
	const said, end = 1, 2
	tokens := []string{"<unk>", says, "<|im_end|>", "<|im_start|>", "▁"}
	types := []int32{tokenUnknown, tokenUserDefined, tokenControl, tokenControl, tokenNormal}
	for b := range 256 {
		tokens, types = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(types, tokenByte)
	}
	embedding, output := make([]float32, width*len(tokens)), make([]float32, width*len(tokens))
	for token := range tokens {
		embedding[token*width] = 1
	}
	embedding[said*width], embedding[said*width+1] = 0, 1
	output[said*width], output[end*width+1] = certainty, certainty

	var f file
	f.set("general.architecture", "llama")
	f.set("general.file_type", uint32(0))
	f.set("llama.block_count", uint32(1))
	f.set("llama.context_length", uint32(TrainedWindow))
	f.set("llama.embedding_length", uint32(width))
	f.set("llama.feed_forward_length", uint32(width))
	f.set("llama.attention.head_count", uint32(1))
	f.set("llama.attention.head_count_kv", uint32(1))
	f.set("llama.attention.layer_norm_rms_epsilon", float32(1e-5))
	f.set("tokenizer.ggml.model", "llama")
	f.set("tokenizer.ggml.tokens", tokens)
	f.set("tokenizer.ggml.token_type", types)
	f.set("tokenizer.ggml.scores", make([]float32, len(tokens)))
	f.set("tokenizer.ggml.bos_token_id", uint32(0))
	f.set("tokenizer.ggml.eos_token_id", uint32(end))
	f.set("tokenizer.ggml.add_bos_token", false)
	f.set("tokenizer.chat_template", jinjaTemplate)
	f.tensor("token_embd", embedding)
	f.tensor("output", output)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		f.tensor(name, slices.Repeat([]float32{1}, width))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		f.tensor("blk.0."+name, make([]float32, width*width))
	}
	return f.bytes()
}

// file is a GGUF of version 3 in the making.
type file struct {
	values, tensors      uint64
	metadata, info, data bytes.Buffer
}

func (f *file) set(key string, value any) {
	f.values++
	put(&f.metadata, key)
	switch v := value.(type) {
	case uint32:
		put(&f.metadata, typeUint32, v)
	case float32:
		put(&f.metadata, typeFloat32, v)
	case bool:
		put(&f.metadata, typeBool, v)
	case string:
		put(&f.metadata, typeString, v)
	case []int32:
		put(&f.metadata, typeArray, typeInt32, uint64(len(v)), v)
	case []float32:
		put(&f.metadata, typeArray, typeFloat32, uint64(len(v)), v)
	case []string:
		put(&f.metadata, typeArray, typeString, uint64(len(v)))
		for _, text := range v {
			put(&f.metadata, text)
		}
	}
}

// tensor adds rows of F32 weights. A row's size keeps the next tensor aligned.
func (f *file) tensor(name string, weights []float32) {
	const f32 = uint32(0)
	f.tensors++
	shape := []uint64{width}
	if len(weights) > width {
		shape = append(shape, uint64(len(weights)/width))
	}
	put(&f.info, name+".weight", uint32(len(shape)), shape, f32, uint64(f.data.Len()))
	put(&f.data, weights)
}

func (f *file) bytes() []byte {
	out := bytes.NewBufferString("GGUF")
	put(out, uint32(3), f.tensors, f.values, f.metadata.Bytes(), f.info.Bytes())
	put(out, make([]byte, (alignment-out.Len()%alignment)%alignment), f.data.Bytes())
	return out.Bytes()
}

func put(out *bytes.Buffer, values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			put(out, uint64(len(text)), []byte(text))
		} else if err := binary.Write(out, binary.LittleEndian, value); err != nil {
			panic(err) // a type of no fixed size
		}
	}
}
