"""Templates render as in Jinja, set up as transformers sets it up."""

import datetime
import json
import random
import threading

import jinja2
import jinja2.sandbox
import pytest
from text.conversations import CONVERSATIONS, TOOLS
from text.template_cases import EXPRESSIONS, FAILING, STATEMENTS, TOOL_TEMPLATE, VARIABLES

from text import small_tokenizers as small


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    tokenizer = small.load(small.byte_level, tmp_path_factory.mktemp("chat"), bos_token="<s>")

    def ours(template, messages=(), **variables):
        return tokenizer.apply_chat_template(messages, template_str=template, **variables)

    return ours


def raise_exception(message):
    raise jinja2.TemplateError(message)


def to_json(value, ensure_ascii=False, **options):
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


JINJA = jinja2.sandbox.ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
)
JINJA.filters["tojson"] = to_json
JINJA.globals |= {"raise_exception": raise_exception, "bos_token": "<s>", "tools": None}


def expected(template, **variables):
    return JINJA.from_string(template).render(**variables)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions(render, expression):
    template = f"{{{{ {expression} }}}}"
    assert render(template, **VARIABLES) == expected(template, **VARIABLES)


@pytest.mark.parametrize("template", STATEMENTS)
def test_statements(render, template):
    assert render(template, **VARIABLES) == expected(template, **VARIABLES)


@pytest.mark.parametrize("prompt", [False, True])
@pytest.mark.parametrize("tools", [None, TOOLS])
@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_template_with_tools(render, name, tools, prompt):
    variables = {"messages": CONVERSATIONS[name], "tools": tools, "add_generation_prompt": prompt}
    assert render(TOOL_TEMPLATE, **variables) == expected(TOOL_TEMPLATE, **variables)


def test_white_space_around_any_tags(render):
    generator = random.Random(6)

    def text():
        return "".join(generator.choices([" ", "\t", "\n", "\r\n", "x"], k=generator.randrange(4)))

    def tag(opening, inside, closing):
        last = generator.choice(["", "", "-", "" if closing == "}}" else "+"])
        return f"{opening}{generator.choice(['', '', '-', '+'])} {inside} {last}{closing}{text()}"

    makers = [
        lambda: tag("{{", "1", "}}"),
        lambda: tag("{#", "note", "#}"),
        lambda: tag("{%", "if true", "%}") + tag("{%", "endif", "%}"),
        lambda: "{% raw %}" + text() + "{{" + text() + tag("{%", "endraw", "%}"),
    ]
    for _ in range(500):
        template = text() + "".join(generator.choice(makers)() for _ in range(3))
        assert render(template) == expected(template), repr(template)


def test_slices_with_any_bounds(render):
    bounds = [None, -9, -2, -1, 0, 1, 3, 9]
    template = (
        "{% for a in bounds %}{% for b in bounds %}{% for c in bounds if c != 0 %}"
        "{{ 'aé🦜de'[a:b:c] }}{{ [1, 2, 3][a:b:c] }}{% endfor %}{% endfor %}{% endfor %}"
    )
    assert render(template, bounds=bounds) == expected(template, bounds=bounds)


def test_what_transformers_adds(render):
    before = datetime.datetime.now().strftime("%d %b %Y")
    today = render("{% generation %}{{ strftime_now('%d %b %Y') }}{% endgeneration %}")
    assert today in (before, datetime.datetime.now().strftime("%d %b %Y"))


def test_a_message_is_never_read_as_a_template(render):
    content = "{{ 1 + 1 }} {% if %} \x00 <b>&"
    assert render("{{ messages[0].content }}", [{"content": content}]) == content


@pytest.mark.parametrize(("template", "message"), FAILING)
def test_what_fails_in_jinja_fails_here_and_names_the_line(render, template, message):
    with pytest.raises((jinja2.TemplateError, ArithmeticError, TypeError, ValueError, SyntaxError)):
        expected(template, **VARIABLES)
    with pytest.raises(RuntimeError, match=f"line 3: .*{message}"):
        render("\n\n" + template, **VARIABLES)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% include 'other' %}", 'the tag "include" is not implemented'),
        ("{{ 'a' | urlencode }}", 'the filter "urlencode" is not implemented'),
        ("{{ 1 is escaped }}", 'the test "escaped" is not implemented'),
        ("{{ 'a'.zfill(3) }}", 'this str has no "zfill"'),
        ("{% for a in [] recursive %}{% endfor %}", "a recursive loop is not implemented"),
        ("{{ '{:>3}'.format(1) }}", "the format field {:>3} is not implemented"),
        ("{{ 2 ** 64 }}", r"2 \*\* 64 is past the limit of 64 bits"),
    ],
)
def test_what_is_not_implemented_is_named(render, template, message):
    with pytest.raises(RuntimeError, match=f"line 2: {message}"):
        render("\n" + template)


def growing(start, step):
    return (
        f"{{% set n = namespace(v={start}) %}}"
        f"{{% for i in range(9999) %}}{{% set n.v = {step} %}}{{% endfor %}}"
    )


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        (
            "{% set s = 'a' * 9999 * 999 %}{% for i in range(999) if 'b' in s %}{% endfor %}",
            "steps",
        ),
        ("{% set s = 'a' * 9999 %}{% for i in range(9999) %}{{ s }}{% endfor %}", "bytes"),
        (growing("'a'", "n.v + n.v"), "bytes"),
        (growing("'a' * 9999", "[n.v, 'b' * 9999 * 999]"), "bytes of memory|steps"),
        (growing("[]", "[n.v]"), "levels"),
        (growing("[]", "[n.v].count"), "levels"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "levels"),
        ("{{ " + "(" * 9999 + " }}", "levels"),
        ("{{ 1" + "|abs" * 9999 + " }}", "levels"),
        ("{% if 1 %}" * 9999, "levels"),
        ("{{ range(10 ** 9) }}", "numbers"),
    ],
    ids=range(11),
)
def test_limits_hold_even_on_a_small_stack(render, template, limit):
    failures = []

    def attempt():
        with pytest.raises(RuntimeError, match=rf"the limit of \d+ ({limit})") as failure:
            render(template)
        failures.append(failure.value)

    usual = threading.stack_size(512 * 1024)
    try:
        thread = threading.Thread(target=attempt)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert failures


def test_a_long_conversation_is_within_the_limits(render):
    messages = CONVERSATIONS["tool calls"][1:] * 400 + [{"role": "user", "content": "é" * 10**6}]
    variables = {"messages": messages, "tools": TOOLS, "add_generation_prompt": True}
    assert render(TOOL_TEMPLATE, **variables) == expected(TOOL_TEMPLATE, **variables)


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ("Hello", "messages: not valid JSON"),
        ('{"role": "user"}', "messages: expected a JSON array"),
        ('["Hello"]', "messages: each must be an object"),
        ("[" * 9999, "messages: it nests deeper"),
    ],
    ids=range(4),
)
def test_bad_messages_are_named(render, messages, message):
    with pytest.raises(RuntimeError, match=message):
        render("text", messages)
