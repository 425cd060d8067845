"""Texts to tokenize, and the comparison with Hugging Face's `tokenizers`."""
# ruff: noqa: RUF001

import random
import unicodedata

from ferrule.genai import Tokenizer

MULTILINGUAL = [
    "The quick brown fox doesn't jump; it's 1,024.50 km away, and we'll say they'RE late .",
    "Zwölf große Boxkämpfer jagen Viktor. Ça, c'est déjà l'été ! İstanbul'da ılık bir gün.",
    "Быстрая лиса прыгает. ΟΔΥΣΣΕΥΣ και η γάτα. Tiếng Việt có dấu: nghiêng ngả.",
    "東京の天気は晴れです。ｶﾞｲﾄﾞとＡＢＣ１２３。我们在学习中文，你呢？ 한국어 문장입니다.",
    "مرحبا بالعالم ١٢٣ שָׁלוֹם עוֹלָם नमस्ते दुनिया क्षि สวัสดีครับ น้ำ",
    "e\u0301 a\u0323\u0307 a\u0307\u0323 \u1112\u1161\u11ab ﬁ ½ ² Ⅷ ™ … ﷺ Å",
]
CODE = [
    'def f(x):\n\tif x >= 0x1F:\r\n        return {"a": [1, 2]}  # note\n\n\n',
    "for (int i = 0; i < n; ++i) { a[i] <<= b->c_d; }   \n  <p class='x'>&amp;</p> https://a.b/c?d=e",
]
EMOJI = ["😀 👍🏽 👨‍👩‍👧‍👦🇩🇪🇯🇵 ❤️ 1️⃣ 🏳️‍🌈done🤖"]
EDGES = [
    *["", " ", "  a", "a  ", "\n", "a\x00b", "▁a ▁", "##a", "<0x41>", "\ufeffa\ufffd", "a" * 150],
    "a\u00a0b\u2003c\u3000d\u180ee\u200bf\x85g\x1ch\u2028i\x7f\u00ad",
    "0000000 ....... ----- !!!!! 1111111 aaaaaaa",
]
TEXTS = [*MULTILINGUAL, *CODE, *EMOJI, *EDGES]


def _is_settled(character):
    """Libraries know different releases of Unicode, but agree on what has not changed since 3.2."""
    category = unicodedata.ucd_3_2_0.category(character)
    return category not in ("Cn", "Cs") and category == unicodedata.category(character)


def random_texts(seed, count, extras=()):
    """Mixtures of words, runs, white space, characters from all over Unicode and `extras`."""
    generator = random.Random(seed)
    known = "".join(TEXTS)

    def any_character():
        while not _is_settled(character := chr(generator.randrange(generator.choice(limits)))):
            pass
        return character

    limits = [0x80, 0x400, 0x3400, 0x10000, 0x20000]
    makers = [
        any_character,
        lambda: generator.choice(known),
        lambda: generator.choice(known) * generator.randrange(2, 9),
        lambda: generator.choice(known.split()),
        lambda: generator.choice([" ", " ", "  ", "\n", "\t", " \n "]),
        lambda: generator.choice([*extras, " "]),
    ]
    return [
        "".join(generator.choice(makers)() for _ in range(generator.randrange(1, 25)))
        for _ in range(count)
    ]


def streamed(tokenizer, ids, **options):
    stream = tokenizer.create_stream(**options)
    return [*map(stream.decode, ids), stream.finish()]


def assert_agree(path, reference, texts):
    """Ferrule's reading of `path` gives the ids and the decoded text that `reference` gives."""
    ours = Tokenizer(path)
    for special in (False, True):
        ours.update_options(add_special_tokens=special, skip_special_tokens=special)
        for text in texts:
            ids = reference.encode(text, add_special_tokens=special).ids
            assert ours.encode(text).tolist() == ids, ascii(text)
            decoded = reference.decode(ids, skip_special_tokens=special)
            assert ours.decode(ids) == decoded, ascii(text)
            assert "".join(streamed(ours, ids)) == decoded, ascii(text)
