"""Tiny models with a tokenizer, and plain searches over their NumPy logits to compare with."""

import json
import string

import numpy as np
import tokenizers

SPECIAL = ["<pad>", "<s>", "</s>"]
LETTERS = string.ascii_letters + string.digits + " \n.,:;!?'-()[]<=+*#%&@_$~éßж日本語"
TEMPLATE = (
    "{% for m in messages %}{{ m.role[0] }}:{{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}a:{% endif %}"
)


def encode(text):
    return [len(SPECIAL) + LETTERS.index(letter) for letter in text]


def decode(tokens):
    return "".join(LETTERS[token - len(SPECIAL)] for token in tokens if token >= len(SPECIAL))


def save_speaking(model, folder, style="optimum", template=TEMPLATE, **options):
    """As `model.save`, with a tokenizer that has a token for each letter."""
    folder = model.save(folder, style, **options)
    vocabulary = {token: index for index, token in enumerate([*SPECIAL, *LETTERS])}
    assert len(vocabulary) == model.vocabulary
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.decoder = tokenizers.decoders.Fuse()
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"eos_token": "</s>", "bos_token": "<s>", "pad_token": "<pad>"}
    settings |= {"chat_template": template} if template else {}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


def log_softmax(logits):
    shifted = logits - logits.max()
    return shifted - np.log(np.exp(shifted).sum())


def penalised(scores, tokens, new, ends, repetition_penalty=1, no_repeat_ngram_size=0, **least):
    if len(tokens) == 1 and "forced_bos_token_id" in least:
        return np.where(np.arange(len(scores)) == least["forced_bos_token_id"], 0, -np.inf)
    scores = scores.astype(float)
    for token in set(tokens):
        scores[token] *= repetition_penalty if scores[token] < 0 else 1 / repetition_penalty
    if size := no_repeat_ngram_size:
        seen = {tuple(tokens[at : at + size]) for at in range(len(tokens))}
        for token in range(len(scores)):
            if (*tokens, token)[-size:] in seen and len(tokens) >= size:
                scores[token] = -np.inf
    if new < least.get("min_new_tokens", 0) or len(tokens) < least.get("min_length", 0):
        scores[list(ends)] = -np.inf
    return scores


def greedy(model, prompt, max_new_tokens, eos_token_id=(2,), **penalties):
    new = []
    while len(new) < max_new_tokens:
        logits = model.logits(prompt + new)[-1]
        token = int(penalised(logits, prompt + new, len(new), eos_token_id, **penalties).argmax())
        if token in eos_token_id:
            break
        new.append(token)
    return new


def beam_search(
    model,
    prompt,
    max_new_tokens,
    num_beams,
    eos_token_id=(2,),
    length_penalty=1.0,
    early_stopping=False,
    **penalties,
):
    """The (score, tokens) of each result, best first, by the rules of `transformers`."""
    beams, finished = [(0.0, [])], []
    for step in range(1, max_new_tokens + 1):
        choices = []
        for score, new in beams:
            scores = log_softmax(model.logits(prompt + new)[-1])
            scores = penalised(scores, prompt + new, len(new), eos_token_id, **penalties)
            choices += [(score + one, new, token) for token, one in enumerate(scores)]
        choices.sort(key=lambda choice: -choice[0])
        for score, new, token in choices[:num_beams]:
            if token in eos_token_id or step == max_new_tokens:
                tokens = new if token in eos_token_id else [*new, token]
                finished.append((score / step**length_penalty, tokens))
        finished = sorted(finished, reverse=True)[:num_beams]
        beams = [(s, [*new, t]) for s, new, t in choices if t not in eos_token_id][:num_beams]
        length = max_new_tokens if early_stopping == "never" and length_penalty > 0 else step
        if len(finished) == num_beams and (
            early_stopping is True or beams[0][0] / length**length_penalty <= finished[-1][0]
        ):
            break
    return finished
