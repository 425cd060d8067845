"""Finding a decoder in a folder: variants, settings, and errors for folders that will not do."""

import json
import math

import onnx
import pytest
from decoder_driver import Decoder, DecoderError, call
from test_decoder import assert_follows
from tiny_models import TinyGpt2, TinyLlama

BESIDE = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"]
SUFFIXES = ["", "_bnb4", "_fp16", "_int8", "_q4", "_q4f16", "_quantized"]
TRANSFORMERS_JS = [
    *("README.md", "model.safetensors", *BESIDE),
    *(f"onnx/model{suffix}.onnx" for suffix in SUFFIXES),
    *("onnx/model.onnx_data", "onnx/model.onnx_data_1", "onnx/model_fp16.onnx_data"),
]
GENAI_FOLDERS = ["cpu_and_mobile/cpu-int4-rtn", "cuda/cuda-fp16", "cuda/cuda-int4", "gpu/gpu-int4"]
GENAI_FILES = ["genai_config.json", "model.onnx", "model.onnx.data", "tokenizer.json"]
GENAI = ["config.json", *(f"{folder}/{name}" for folder in GENAI_FOLDERS for name in GENAI_FILES)]
BUILT = [f"{folder}/{name}" for folder in ("fp32", "int8") for name in GENAI_FILES]
PAIR = ["decoder_model.onnx", "decoder_with_past_model.onnx"]


@pytest.mark.parametrize(
    ("files", "options", "name", "needed"),
    [
        (TRANSFORMERS_JS, {}, "q4", [*BESIDE, "onnx/model_q4.onnx"]),
        (
            TRANSFORMERS_JS,
            {"for_quantizing": True},
            "fp32",
            [*BESIDE, "onnx/model.onnx", "onnx/model.onnx_data", "onnx/model.onnx_data_1"],
        ),
        (TRANSFORMERS_JS, {"wanted": "Q4F16"}, "q4f16", [*BESIDE, "onnx/model_q4f16.onnx"]),
        (["model_int8.onnx", "model_fp16.onnx", "model.onnx"], {}, "fp32", ["model.onnx"]),
        (["model.onnx", "model_fp16.onnx"], {"provider": "cuda"}, "fp16", ["model_fp16.onnx"]),
        (BUILT, {}, "int8", [f"int8/{name}" for name in GENAI_FILES]),
        (BUILT, {"for_quantizing": True}, "fp32", [f"fp32/{name}" for name in GENAI_FILES]),
        (PAIR, {}, "fp32", PAIR),
        ([*PAIR, "decoder_model_merged.onnx"], {}, "fp32", ["decoder_model_merged.onnx"]),
        (["Mine.ONNX"], {}, "mine", ["Mine.ONNX"]),
        *(
            (GENAI, {"provider": provider}, folder, [f"{folder}/{name}" for name in GENAI_FILES])
            for provider, folder in [
                ("cpu", "cpu_and_mobile/cpu-int4-rtn"),
                ("cuda", "cuda/cuda-int4"),
                ("webgpu", "gpu/gpu-int4"),
            ]
        ),
    ],
)
def test_a_variant_is_chosen_by_names_alone(files, options, name, needed):
    variant = call("choose", files=files, **options)
    assert (variant["name"], variant["files"]) == (name, needed)


def test_the_choice_is_explained_and_can_be_overruled(tmp_path):
    one, other = TinyLlama(), TinyLlama(seed=1)
    one.save(tmp_path, subfolder="onnx")
    other.save(tmp_path, subfolder="onnx", suffix="_q4")
    decoder = Decoder(tmp_path)
    assert (decoder.variant, decoder.files) == ("q4", ["onnx/model_q4.onnx"])
    assert '"fp32" and "q4"' in decoder.variant_reason and "4-bit" in decoder.variant_reason
    assert_follows(decoder.start().append([3]), other, [[3]])
    for chosen in (Decoder(tmp_path, variant="fp32"), Decoder(tmp_path / "onnx/model.onnx")):
        assert (chosen.variant, chosen.folder) == ("fp32", str(tmp_path))
        assert_follows(chosen.start().append([3]), one, [[3]])
    assert Decoder(tmp_path / "onnx").folder == str(tmp_path)
    with pytest.raises(DecoderError, match='no variant "q8": it has "fp32" and "q4"'):
        Decoder(tmp_path, variant="q8")


def edit(path, change):
    contents = json.loads(path.read_text())
    change(contents)
    path.write_text(json.dumps(contents))


@pytest.mark.parametrize("style", ["optimum", "genai"])
@pytest.mark.parametrize("as_on_windows", [False, True])
def test_settings_come_from_the_models_own_files(tmp_path, style, as_on_windows):
    own = {"do_sample": True, "top_k": 7, "temperature": 0.5}
    folder = TinyLlama(context=99).save(tmp_path / "my modèl (1)", style, generation=own)
    for path in folder.glob("*.json") if as_on_windows else ():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    decoder = Decoder(f"{folder}/")
    assert (decoder.type, decoder.vocabulary, decoder.context_length) == ("llama", 96, 99)
    assert (decoder.begin_token, decoder.end_tokens) == (1, [2])
    assert dict(decoder.search).items() >= own.items()
    assert not any(name.endswith("_id") for name, _ in decoder.search)


def test_settings_may_have_the_infinities_that_python_writes(tmp_path):
    folder = TinyLlama().save(tmp_path)
    name = 'a "NaN" \\'
    set_config(model_type=name, time_step_limit=[-math.inf, math.nan, math.inf])(folder)
    assert Decoder(folder).type == name


def test_later_settings_override_earlier_ones(tmp_path):
    generation = {"eos_token_id": [5, 6], "pad_token_id": None, "top_k": 7, "stop_strings": ["x"]}
    TinyGpt2().save(tmp_path, generation=generation)
    edit(tmp_path / "config.json", lambda config: config.update(vocab_size=90, pad_token_id=-1))
    overlay = json.dumps({"model": {"context_length": 40}, "search": {"top_k": 3}})
    decoder = Decoder(tmp_path, overlays=[overlay])
    assert (decoder.end_tokens, decoder.pad_token) == ([5, 6], None)
    assert (decoder.context_length, decoder.vocabulary) == (40, 96)
    assert dict(decoder.search) == {"top_k": 3}


@pytest.mark.parametrize(
    ("style", "top_k", "top_p"), [("genai", 5, 1), ("genai", 0, 0), ("optimum", 5, 0)]
)
def test_a_top_p_of_zero_is_off_only_beside_top_k_in_genai_settings(tmp_path, style, top_k, top_p):
    TinyLlama().save(tmp_path, style, generation={"top_k": top_k, "top_p": 0})
    assert dict(Decoder(tmp_path).search)["top_p"] == top_p


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"temprature": 2}, 'no search option "temprature"'),
        ({"top_p": 1.5}, "top_p is 1.5"),
        ({"repetition_penalty": "1.5"}, "repetition_penalty.*a number"),
    ],
)
def test_a_bad_search_setting_in_an_overlay_is_refused(tmp_path, search, message):
    with pytest.raises(DecoderError, match=f"the overlay: .*{message}"):
        Decoder(TinyGpt2().save(tmp_path), overlays=[json.dumps({"search": search})])


def test_early_stopping_may_be_never(tmp_path):
    TinyGpt2().save(tmp_path, generation={"early_stopping": "never"})
    assert dict(Decoder(tmp_path).search) == {"early_stopping": 2}


def test_genai_config_names_the_file_and_its_ports(tmp_path):
    model = TinyLlama()
    path = model.save(tmp_path, "genai") / "model.onnx"
    names = {"input_ids": "ids", "logits": "scores"}
    for layer in range(model.layers):
        names |= {f"past_key_values.{layer}.key": f"k{layer}", f"present.{layer}.key": f"n{layer}"}
    proto = onnx.load(path)
    for port in (*proto.graph.input, *proto.graph.output):
        port.name = names.get(port.name, port.name)
    for node in proto.graph.node:
        for edges in (node.input, node.output):
            edges[:] = [names.get(edge, edge) for edge in edges]
    onnx.save(proto, tmp_path / "tuned.onnx")
    path.write_bytes(b"not this one")

    def rename(config):
        decoder = config["model"]["decoder"]
        decoder["filename"] = "tuned.onnx"
        decoder["inputs"] |= {"input_ids": "ids", "past_key_names": "k%d"}
        decoder["outputs"] |= {"logits": "scores", "present_key_names": "n%d"}

    edit(tmp_path / "genai_config.json", rename)
    assert_follows(Decoder(tmp_path).start().append([3, 4]), model, [[3, 4]])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("model.safetensors", "no ONNX model.*optimum-cli export onnx --task text-generation-with"),
        ("model-Q4_0.GGUF", "a GGUF file but no ONNX model.*optimum-cli export onnx"),
        ("notes.txt", "has no .onnx file"),
    ],
)
def test_a_folder_without_a_graph_is_told_what_to_do(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"")
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(DecoderError, match=message):
            Decoder(path)


def add_input(folder):
    model = onnx.load(folder / "model.onnx")
    model.graph.input.append(onnx.helper.make_tensor_value_info("pixels", 1, [3]))
    onnx.save(model, folder / "model.onnx")


def set_config(**changes):
    return lambda folder: edit(folder / "config.json", lambda config: config.update(changes))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "neither a config.json nor a genai"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json: "),
        (set_config(n_positions="many"), "config.json: .*n_positions"),
        (set_config(n_positions=math.inf), "config.json: .*n_positions"),
        (set_config(is_encoder_decoder=True), "encoder-decoder model, but has no encoder_model"),
        (add_input, 'model.onnx": it has an input "pixels"'),
    ],
)
def test_a_folder_that_will_not_do_names_the_cause(tmp_path, spoil, message):
    spoil(TinyGpt2().save(tmp_path))
    with pytest.raises(DecoderError, match=message):
        Decoder(tmp_path)


def test_an_export_without_a_cache_names_the_task_to_use(tmp_path):
    (TinyGpt2().save(tmp_path, "pair") / "decoder_with_past_model.onnx").unlink()
    with pytest.raises(DecoderError, match=r"takes no past.*text-generation-with-past"):
        Decoder(tmp_path)


def test_a_path_that_leads_nowhere_is_named(tmp_path):
    with pytest.raises(DecoderError, match=r"there is no file or folder .*absent"):
        Decoder(tmp_path / "absent")
