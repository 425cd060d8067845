"""Conversations and tools to render."""

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_weather",
            "description": 'The weather in a "city", in °C or °F.',
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "Its name, <as written>."},
                    "days": {"type": "array", "items": {"type": "integer"}, "description": "When"},
                    "unit": {
                        "type": "string",
                        "enum": ["°C", "°F"],
                        "description": "It's optional",
                    },
                },
                "required": ["city"],
            },
        },
    }
]

_SYSTEM = {"role": "system", "content": "Be brief. /no_think"}
_QUESTION = {"role": "user", "content": " Wie ist das Wetter in Zürich? 🌦\n"}
_CALL = {
    "id": "call12345",
    "type": "function",
    "function": {
        "name": "get_weather",
        "arguments": {"city": "Zürich", "days": [1, 2.0], "exact": True, "unit": None},
    },
}

CONVERSATIONS = {
    "one question": [_QUESTION],
    "system": [_SYSTEM, _QUESTION],
    "turns": [
        _QUESTION,
        {"role": "assistant", "content": "<think>\nNo idea.\n</think>\n\nSunny, I guess. "},
        {"role": "user", "content": "Really?"},
        {"role": "assistant", "content": "<think>\nStill none.\n</think>\n\nNo."},
    ],
    "tool calls": [
        _SYSTEM,
        _QUESTION,
        {"role": "assistant", "content": "", "tool_calls": [_CALL]},
        {"role": "tool", "name": "get_weather", "tool_call_id": "call12345", "content": "21.5"},
        {"role": "assistant", "content": "It is 21.5 °C."},
        {"role": "user", "content": "Thanks"},
    ],
    "parts": [
        {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": " What? "}]}
    ],
    "same role twice": [_QUESTION, _QUESTION],
}
