"""Templates whose results are compared with Jinja's."""

from pathlib import Path

HERE = Path(__file__).parent

VARIABLES = {
    "text": "  Héllo, wörld\u3000\n",
    "numbers": [3, 1, 2, 1],
    "record": {"b": 1, "A": [True, None, 1.0], "items": "it's", "c": {}},
    "people": [
        {"name": "b", "age": 30, "pet": {"kind": "cat"}},
        {"name": "A", "age": 0},
        {"name": "c", "age": 30, "pet": {"kind": "dog"}},
    ],
    "floats": [0.1, 1e16, 1e15, 1e-4, 1e-5, -0.0, 1.5e300, 2.5],
}

# One on each line. Several values with commas print as a tuple, which shows their types.
EXPRESSIONS = (HERE / "expressions.txt").read_text("utf-8").splitlines()
TOOL_TEMPLATE = (HERE / "tools.jinja").read_text("utf-8")

_KINDS = "boolean callable defined false float integer iterable mapping none number sequence string"
_SUBJECTS = "[missing, none, true, false, 0, 1.5, 'a', [], (), {}, {}.items(), range, namespace()]"

STATEMENTS = [
    *(
        f"{{% for v in {_SUBJECTS} %}}{{{{ v is {kind} }}}}{{% endfor %}}"
        for kind in _KINDS.split()
    ),
    "{% for n in numbers %}{% if n == 1 %}a{% elif n == 2 %}b{% else %}c{% endif %}{% endfor %}",
    "{% for n in numbers if n != 2 %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0,"
    " loop.first, loop.last, loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2) }}"
    "{% endfor %}",
    "{% for a in 'xy' %}{% for b in record %}{{ loop.index }}{% endfor %}{{ loop['index'] }}"
    "{% endfor %}{{ a }}{{ loop }}",
    "{% for k, v in record.items() %}{{ k }}={{ v }};{% endfor %}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ c, b, a }}{% endfor %}",
    "{% for n in missing %}a{% else %}b{% endfor %}{% for n in 1, 2 %}a{% else %}b{% endfor %}",
    "{% for n in numbers %}{% break %}{% else %}b{% endfor %}",
    "{% for n in numbers %}{% if n == 1 %}{% continue %}{% endif %}{{ n }}"
    "{% if n == 2 %}{% break %}{% endif %}.{% endfor %}",
    "{% set a = 0 %}{% for n in numbers %}{{ a }}{% set a = n %}{{ a }}{% endfor %}{{ a }}",
    "{% if true %}{% set a, b = 1, 2 %}{% endif %}{% set text = text | trim %}{{ a, b, text }}",
    "{% set s = namespace({'a': 1}, sum=0) %}{% for n in numbers %}{% set s.sum = s.sum + n %}"
    "{% endfor %}{% set s.me = s %}{{ s.me.me.sum, s['a'], s.other }}",
    "{% set a %} x{{ 1 }} {% endset %}{% set b | trim | upper %}{{ a }}{% endset %}{{ a, b }}",
    "{% filter replace('a', 'b') | upper %}a{{ 'a' }}{% endfilter %}",
    "{% set a = 1 %}{% with a = 2, b = a %}{{ a, b }}{% endwith %}{{ a, b }}",
    "{% macro f(a, b=a ~ '!', c=none) %}{{ a, b, c }}{% endmacro %}{{ f(1) + f(1, c=3) + f() }}",
    "{% macro f(n) %}{{ n }}{{ g(n) }}{% endmacro %}{% macro g(n) %}{{ f(n - 1) if n }}"
    "{% endmacro %}{{ f(8) }}",
    "{% macro f() %}{{ late, n }}{% endmacro %}{% set late = 1 %}"
    "{% for n in [5] %}{{ f() }}{% endfor %}",
    "{% macro f() %}[{{ caller(2) }}]{% endmacro %}{% call(n) f() %}{{ n * 2 }}{% endcall %}",
    "{ a } {# {{ #} %} }} {{ '{%' }}\n\n",
    "{% if false %}{{ 1 | novel }}{% endif %}{{ bos_token, tools }}",
]

FAILING = [
    ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
    ("{{ missing.name }}", '"missing" is undefined'),
    ("{{ 'a' + record.nothing }}", 'this dict has no "nothing"'),
    ("{{ 'a' + numbers }}", r"cannot compute str \+ list"),
    ("{{ 'a' + none }}", r"cannot compute str \+ None"),
    ("{{ 1 < 'a' }}", "cannot compute int < str"),
    ("{{ 1 // 0 }}", "division by zero"),
    ("{{ numbers.append(1) }}", 'this list has no "append"'),
    ("{{ none | length }}", "got None"),
    ("{{ missing | tojson }}", '"missing" is undefined'),
    ("{% for a in none %}{% endfor %}", "expected something to loop over, got None"),
    ("{% set a, b = numbers %}", "cannot unpack 4 values into 2"),
    ("{% set record.a = 1 %}", "expected a namespace"),
    ("{% macro f() %}{% endmacro %}{{ f(1) }}", 'the macro "f" takes 0 arguments'),
    ("{% if true %}", 'expected "endif", got the end'),
    ("{% if true %}{% endfor %}", '"endfor" is out of place'),
    ("{% break %}", '"break" is outside a loop'),
    ("{{ 1 + }}", 'expected a value, got "}}"'),
    ("{{ 'a }}", "never closed"),
    ("{# a", "never closed"),
    ("{{ a", 'ends before "}}"'),
]
