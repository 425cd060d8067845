"""ferrule generate, chat and bench."""

import json
import os
import pty
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import COMMAND, as_json, error_of, ferrule, put, shown
from speaking import beam_search, decode, encode, greedy, save_speaking
from tiny_models import TinyLlama

ORACLE = TinyLlama()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_speaking(ORACLE, tmp_path_factory.mktemp("a model"))


def continuation(text, count, **options):
    return decode(greedy(ORACLE, encode(text), count, **options))


def test_generate_continues_text_and_says_how_fast(folder, tmp_path):
    result = ferrule("generate", folder, "Once 日本", "-n", 12)
    assert result.stdout.decode() == continuation("Once 日本", 12) + "\n"
    assert b"variant fp32" in result.stderr and b"tokens/s" in result.stderr
    file = put(tmp_path / "prompt.txt", "Once 日本".encode("utf-8-sig"))
    assert ferrule("generate", folder, "-f", file, "-n", 12).stdout == result.stdout
    assert shown("generate", folder, "-", "-n", 5, stdin=b"Hi") == continuation("Hi", 5) + "\n"


def test_generate_takes_the_flags_of_a_search(folder):
    arguments = "generate", folder, "Once", "-n", 8
    whole = continuation("Once", 8)
    assert shown(*arguments, "--stop", whole[4:6]) == whole[: whole.index(whole[4:6])] + "\n"
    expected = continuation("Once", 8, repetition_penalty=0.3)
    assert shown(*arguments, "--repeat-penalty", 0.3) == expected + "\n"
    results = as_json(*arguments, "--beams", 3, "--results", 2)["results"]
    expected = beam_search(ORACLE, encode("Once"), 8, 3)[:2]
    assert [one["tokens"] for one in results] == [tokens for _, tokens in expected]
    sampled = [shown(*arguments, "--temp", 9, "--seed", seed) for seed in (1, 1, 2)]
    assert sampled[0] == sampled[1] != sampled[2]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "no prompt"),
        (["x", "--top-p", 2], 2, "top_p is 2"),
        (["x", "--weights", "int3"], 2, "int3"),
        (["x", "--variant", "q4"], 1, "q4"),
        (["x", "--beams", 2, "--top-k", 5], 1, "beam search does not sample"),
        (["x", "-n", 300], 1, "make 301, but the model's context is 300"),
    ],
)
def test_generate_refuses_what_it_cannot_do(folder, arguments, status, message):
    assert message in error_of("generate", folder, *arguments, status=status)


@pytest.mark.parametrize("contents", [None, b"\xff\xfe\x00"], ids=["absent", "not text"])
def test_a_prompt_file_that_will_not_do_is_named_once(folder, tmp_path, contents):
    file = put(tmp_path / "prompt.txt", contents) if contents else tmp_path / "prompt.txt"
    assert error_of("generate", folder, "-f", file).count("prompt.txt") == 1


def test_a_name_that_may_be_the_hubs_is_given_its_prefix(tmp_path):
    assert '"hf:owner/model"' in error_of("generate", "owner/model", "x")
    assert "hf:" not in error_of("generate", tmp_path / "absent", "x")


def test_a_stop_string_may_have_escapes(folder):
    arguments = "generate", folder, "x", "-n", 290, "--temp", 99, "--top-k", 0, "--seed", 1
    whole = shown(*arguments, "--ignore-eos")
    assert whole.count("\n") > 1
    assert shown(*arguments, "--ignore-eos", "--stop", r"\n") == whole.split("\n")[0] + "\n"
    assert shown(*arguments, "--ignore-eos", "--stop", r"\\n") == whole


def test_bad_settings_of_the_models_own_are_warned_of_and_ignored(tmp_path):
    own = {"repetition_penalty": "n/a", "top_p": 1.5, "stop_strings": [""], "use_cache": True}
    result = ferrule("generate", save_speaking(ORACLE, tmp_path, generation=own), "x", "-n", 4)
    assert result.stdout.decode() == continuation("x", 4) + "\n"
    warnings = [line for line in result.stderr.decode().splitlines() if "ignored" in line]
    assert len(warnings) == 3 and all("generation_config.json" in line for line in warnings)
    assert all(word in "".join(warnings) for word in ("repetition_penalty", "top_p", "stop string"))


@pytest.mark.parametrize("subfolder", ["", "onnx"])
def test_tokenize_finds_the_tokenizer_of_a_graph(tmp_path, subfolder):
    graph = save_speaking(ORACLE, tmp_path, subfolder=subfolder) / subfolder / "model.onnx"
    assert as_json("tokenize", graph, "Hi")["ids"] == encode("Hi")


def chat(folder, lines, *arguments, **options):
    result = ferrule("chat", folder, "--json", *arguments, stdin=lines.encode(), **options)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr.decode()


def test_chat_keeps_the_conversation_until_it_is_cleared(folder):
    lines = "\ufeffHi\r\n\nTwo\\\nlines\n/clear\nHi\n/exit\nNever\n"
    (first, second, third), _ = chat(folder, lines, "-n", 6, "--system", "Be brief")
    opening = "s:Be brief\nu:Hi\na:"
    assert first["text"] == third["text"] == continuation(opening, 6)
    assert second["text"] == continuation(f"{opening}{first['text']}\nu:Two\nlines\na:", 6)
    assert second["prompt_tokens"] == 1 + len("\nu:Two\nlines\na:")


def test_chat_drops_old_turns_when_the_context_is_full(folder):
    lines = [f"Message {number}" for number in range(8)]
    answers, notes = chat(folder, "\n".join(lines), "-n", 5, "-c", 60, "--system", "S")
    assert len(answers) == 8 and "forgot the oldest" in notes
    assert any(
        answer["text"] == continuation(f"s:S\nu:{line}\na:", 5)
        for line, answer in zip(lines[1:], answers[1:], strict=True)
    )


def test_a_message_that_is_too_long_is_refused_and_the_chat_goes_on(folder):
    (answer,), notes = chat(folder, "x" * 400 + "\nHi\n", "-n", 4, status=1)
    assert "405 tokens, but the context is 300" in notes
    assert answer["text"] == continuation("u:Hi\na:", 4)


def catches(process, number):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("SigCgt:")[2].split()[0], 16) >> (number - 1) & 1


def test_a_turn_that_is_stopped_before_its_first_token_is_forgotten(tmp_path):
    folder = save_speaking(TinyLlama(context=200_000), tmp_path)
    command = [COMMAND, "chat", folder, "--json", "-n", "4"]
    (tmp_path / "lines").write_text("x" * 190_000 + "\nHi\n")
    with (
        (tmp_path / "lines").open() as lines,
        subprocess.Popen(command, stdin=lines, stdout=subprocess.PIPE) as process,
    ):
        while process.poll() is None and not catches(process, signal.SIGINT):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        stopped, second = map(json.loads, process.stdout)
    assert (stopped["ending"], stopped["tokens"]) == ("interrupted", [])
    assert second["text"] == continuation("u:Hi\na:", 4)
    assert second["prompt_tokens"] <= len("u:Hi\na:")


def test_chat_needs_a_template(tmp_path):
    folder = save_speaking(ORACLE, tmp_path, template=None)
    assert "no chat template" in error_of("chat", folder)


def test_chat_gives_one_answer(folder):
    assert "--results" in error_of("chat", folder, "--results", 2, "--temp", 1, status=2)


class Terminal:
    def __init__(self, *arguments):
        self.process, self.line = pty.fork()
        if self.process == 0:
            os.execve(COMMAND, [COMMAND, *map(str, arguments)], os.environ | {"TERM": "xterm"})
        self.unread = b""

    def type(self, keys):
        os.write(self.line, keys.encode())

    def until(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self.unread:
            assert select.select([self.line], [], [], deadline - time.monotonic())[0], self.unread
            self.unread += os.read(self.line, 4096)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def answer(self):
        self.until('{"text"')
        return json.loads('{"text"' + self.until("\n"))


@pytest.fixture
def terminal():
    started = []
    yield lambda *arguments: started.append(Terminal(*arguments)) or started[0]
    os.kill(started[0].process, signal.SIGKILL)
    os.waitpid(started[0].process, 0)
    os.close(started[0].line)


def test_chat_has_line_editing_and_history(folder, terminal):
    session = terminal("chat", folder, "-n", 4, "--json")
    for keys in ["本語x\x7f\x01日\n", "/clear\n", "\x1b[A\x1b[A\n"]:
        session.until("> ")
        session.type(keys)
        if keys != "/clear\n":
            assert session.answer()["text"] == continuation("u:日本語\na:", 4)


def test_pasted_lines_make_one_message_with_their_tabs(tmp_path, terminal):
    template = "{{ messages[-1].content | replace('\t', '#') }}"
    session = terminal(
        "chat", save_speaking(ORACLE, tmp_path, template=template), "-n", 4, "--json"
    )
    session.until("> ")
    session.type("if a:\r\tb\r\rc\r")
    answer, expected = session.answer(), "if a:\n#b\n\nc"
    assert (answer["prompt_tokens"], answer["text"]) == (len(expected), continuation(expected, 4))


def test_ctrl_c_stops_the_answer_and_not_the_program(tmp_path, terminal):
    folder = save_speaking(TinyLlama(context=200_000), tmp_path)
    session = terminal("chat", folder, "--ignore-eos", "--temp", 9, "--seed", 1)
    session.until("> ")
    session.type("Hi\n")
    session.until("Hi")
    session.until("語")
    session.type("\x03")
    assert "prompt tokens at" in session.until("generated at")
    session.until("> ")
    session.type("/clear\n")
    session.until("forgot the conversation")


def test_ctrl_c_at_any_moment_leaves_the_chat_running(folder, terminal):
    session = terminal("chat", folder, "-n", 4)
    session.until("> ")
    for milliseconds in range(0, 16, 2):
        session.type("Hi\n")
        time.sleep(milliseconds / 1000)
        session.type("\x03")
        time.sleep(0.05)
    assert os.waitpid(session.process, os.WNOHANG) == (0, 0)


def test_a_continued_line_has_its_own_prompt_and_ctrl_d_there_sends_nothing(folder, terminal):
    session = terminal("chat", folder, "-n", 4, "--json")
    session.until("> ")
    session.type("Two\\\n")
    session.until("\n. ")
    session.type("\x04")
    with pytest.raises(OSError):  # The terminal closes as the program ends.
        session.answer()


def test_a_mistyped_command_gets_help_and_is_not_sent(folder, terminal):
    session = terminal("chat", folder, "-n", 4, "--json")
    session.until("> ")
    session.type("/claer\n")
    session.until("/clear forgets")
    session.until("> ")
    session.type("Hi\n")
    assert session.answer()["text"] == continuation("u:Hi\na:", 4)


def test_bench_gives_tokens_per_second_for_a_folder(folder):
    report = as_json("bench", folder, "--prompt-tokens", 20, "-n", 5, "--runs", 2)
    assert (report["prompt_tokens"], report["generated_tokens"], report["runs"]) == (20, 5, 2)
    assert report["prompt_tokens_per_second"] > 0 and report["generated_tokens_per_second"] > 0
    assert "tokens/s over 150" in shown("bench", folder, "--seconds", 0)


def test_bench_times_a_folder_for_as_long_as_it_is_told(folder):
    arguments = "bench", folder, "--prompt-tokens", 2, "-n", 2
    assert as_json(*arguments, "--seconds", 0)["runs"] == 3
    assert as_json(*arguments, "--seconds", 1)["runs"] > 3


@pytest.mark.parametrize("arguments", [["--profile"], ["--slice-to", "logits"], ["in.npz"]])
def test_bench_refuses_a_files_options_for_a_folder(folder, arguments):
    assert "for an ONNX file" in error_of("bench", folder, *arguments, status=2)
