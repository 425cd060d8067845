"""Real tokenizers and chat templates give what `tokenizers` and `transformers` give."""

import functools
import json
from pathlib import Path

import jinja2
import pytest
import tokenizers
import transformers
from ferrule.genai import Tokenizer
from huggingface_hub import snapshot_download
from text.conversations import CONVERSATIONS, TOOLS
from text.template_cases import TOOL_TEMPLATE
from text.text_samples import TEXTS, assert_agree, random_texts

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
BYTE_LEVEL = ["openai-community/gpt2", SMOLLM2, SMOLLM3, "FacebookAI/roberta-base"]
BERT = "google-bert/bert-base-uncased"
XLM_R = "FacebookAI/xlm-roberta-base"
MODELS = [*BYTE_LEVEL, "openai/whisper-tiny", BERT, "google-t5/t5-small", XLM_R]
FILES = ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.*"]


@functools.cache
def folder_of(model):
    return Path(snapshot_download(model, allow_patterns=FILES))


def reference_for(model):
    return tokenizers.Tokenizer.from_file(str(folder_of(model) / "tokenizer.json"))


@functools.cache
def both_tokenizers(model):
    folder = folder_of(model)
    return Tokenizer(folder), transformers.PreTrainedTokenizerFast.from_pretrained(folder)


@pytest.mark.parametrize("model", MODELS)
def test_ids_and_decoded_text(model):
    reference = reference_for(model)
    added = [token.content for token in reference.get_added_tokens_decoder().values()][:6]
    texts = [*TEXTS, Path(json.__file__).read_text(), *random_texts(7, 3000, added)]
    assert_agree(folder_of(model), reference, texts)


@pytest.mark.parametrize("model", MODELS)
def test_long_runs_of_one_character(model):
    ours, reference = Tokenizer(folder_of(model)), reference_for(model)
    for character in "a 7\n":
        text = character * 131_072
        ids = ours.encode(text).tolist()
        assert ids == reference.encode(text, add_special_tokens=False).ids
        assert ours.decode(ids) == (text if model in BYTE_LEVEL else reference.decode(ids))


@pytest.mark.parametrize("model", [BERT, XLM_R])
def test_pairs_for_encoders(model):
    ours, reference = Tokenizer(folder_of(model)), reference_for(model)
    reference.enable_truncation(48)
    for first, second in zip(TEXTS, reversed(TEXTS), strict=True):
        inputs, expected = (
            ours.encode_inputs(first, second, max_length=48),
            reference.encode(first, second),
        )
        assert inputs["input_ids"].tolist() == [expected.ids]
        assert inputs["token_type_ids"].tolist() == [expected.type_ids]


@pytest.mark.parametrize(
    "options",
    [
        {"add_generation_prompt": False},
        {"add_generation_prompt": True},
        {"add_generation_prompt": True, "enable_thinking": False},
        {"add_generation_prompt": True, "tools": TOOLS},
    ],
    ids=["plain", "prompt", "no thinking", "tools"],
)
@pytest.mark.parametrize("conversation", CONVERSATIONS)
@pytest.mark.parametrize(
    ("model", "template"),
    [(SMOLLM2, None), (SMOLLM3, None), (SMOLLM2, TOOL_TEMPLATE)],
    ids=range(3),
)
def test_chat_templates(model, template, conversation, options):
    ours, theirs = both_tokenizers(model)
    messages = CONVERSATIONS[conversation]
    try:
        expected = theirs.apply_chat_template(
            messages, chat_template=template, tokenize=False, **options
        )
    except (TypeError, jinja2.TemplateError):
        with pytest.raises(RuntimeError, match="the chat template: line"):
            ours.apply_chat_template(messages, template_str=template, **options)
    else:
        assert ours.apply_chat_template(messages, template_str=template, **options) == expected
