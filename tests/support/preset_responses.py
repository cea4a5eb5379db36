"""A complete response in each preset's wire format, with edge cases and the expected answer."""

from dataclasses import dataclass

from tests.support.streams import encode_ndjson, encode_sse

_FIRST_DELTA, _SECOND_DELTA = "환불 ✅\u2028in ", "14 days"
ANSWER_TEXT = _FIRST_DELTA + _SECOND_DELTA
_EXPECTED_USAGE = {"input": 9, "output": 4}
_OPENAI_USAGE = {"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13}
LOOKUP_TOOL_CALL = {"name": "lookup_order", "arguments": {"id": 7}}


@dataclass
class PresetResponse:
    # The events that contain all of the answer text.
    content: bytes
    # The events that mark the response as complete.
    terminator: bytes
    error_event: bytes
    # The fields of the parsed answer, other than its text.
    expected_fields: dict

    @property
    def complete_body(self):
        return self.content + self.terminator


def make_openai_chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"object": "chat.completion.chunk", "choices": [choice], "usage": None}


def make_openai_tool_chunk(index, arguments, name=None, call_id=None):
    function = {"name": name, "arguments": arguments}
    return make_openai_chunk(tool_calls=[{"index": index, "id": call_id, "function": function}])


def make_typed_object(type_name, **fields):
    return {"type": type_name, **fields}


def make_named_event(type_name, **fields):
    return type_name, make_typed_object(type_name, **fields)


def make_anthropic_delta(index, type_name, **fields):
    return make_named_event(
        "content_block_delta", index=index, delta=make_typed_object(type_name, **fields)
    )


def make_dify_event(type_name, **fields):
    return {"event": type_name, "conversation_id": "c-1", **fields}


def make_ollama_message(content, **fields):
    return {"message": {"role": "assistant", "content": content, **fields}, "done": False}


_WRITER_STEP = {"agent": "Writer", "status": "completed"}
_CITATION_EVENT = make_named_event(
    "response.output_text.annotation.added",
    annotation=make_typed_object("url_citation", url="help/returns"),
)
_FUNCTION_CALL = make_typed_object("function_call", call_id="c1", name="lookup_order")
_AGENT_THOUGHT_EVENT = make_dify_event(
    "agent_thought", id="t1", tool="lookup_order", tool_input='{"lookup_order": {"id": 7}}'
)

PRESET_RESPONSES = {
    "orchestrate": PresetResponse(
        encode_sse(
            ("content", {"role": "assistant"}),
            ("content", {"delta": _FIRST_DELTA}),
            ("content", _SECOND_DELTA),
        ),
        b"",
        encode_sse(("error", {"message": "overloaded"})),
        {},
    ),
    "ask-ai": PresetResponse(
        encode_sse(
            ("agent_step", _WRITER_STEP),
            ("token", {"text": "A draft that the critic rejects."}),
            ("agent_step", _WRITER_STEP),
            ("token", {"text": _FIRST_DELTA}),
            {"text": _SECOND_DELTA},
            ("related", [{"title": "Other", "slug": "other"}]),
            ("sources", [{"title": "Returns", "url": "help/returns"}]),
        ),
        encode_sse(
            (
                "done",
                {"usage": _EXPECTED_USAGE, "confidence": 0.9, "thread_id": "s", "cached": False},
            )
        ),
        encode_sse(("error", {"type": "internal", "message": "overloaded"})),
        {
            "sources": ["help/returns"],
            "steps": [_WRITER_STEP, _WRITER_STEP],
            "cached": False,
            "usage": _EXPECTED_USAGE,
            "conversation_id": "s",
        },
    ),
    "openai": PresetResponse(
        encode_sse(
            make_openai_chunk(role="assistant", content="", refusal=None),
            make_openai_chunk(reasoning_content="Let me think."),
            make_openai_chunk(content=_FIRST_DELTA),
            make_openai_chunk(content=_SECOND_DELTA),
            make_openai_tool_chunk(0, "", "lookup_order", "c1"),
            make_openai_tool_chunk(1, '{"to', "notify", "c2"),
            make_openai_tool_chunk(0, '{"id"'),
            make_openai_tool_chunk(1, '": "me"}'),
            make_openai_tool_chunk(0, ": 7}"),
        ),
        encode_sse(
            make_openai_chunk("tool_calls"), {"choices": [], "usage": _OPENAI_USAGE}, "[DONE]"
        ),
        encode_sse({"error": {"message": "overloaded", "code": 500}}, "[DONE]"),
        {
            "tool_calls": [LOOKUP_TOOL_CALL, {"name": "notify", "arguments": {"to": "me"}}],
            "usage": _EXPECTED_USAGE,
        },
    ),
    "openai-responses": PresetResponse(
        encode_sse(
            make_named_event("response.created", response={"status": "in_progress", "error": None}),
            make_named_event("response.reasoning_summary_text.delta", delta="Let me think."),
            make_named_event(
                "response.output_item.done",
                item=make_typed_object("web_search_call", action={"q": "x"}),
            ),
            make_named_event("response.output_text.delta", delta=_FIRST_DELTA),
            make_named_event("response.output_text.delta", delta=_SECOND_DELTA),
            _CITATION_EVENT,
            _CITATION_EVENT,
            make_named_event("response.output_text.done", text=ANSWER_TEXT),
            make_named_event(
                "response.output_item.done",
                item=make_typed_object("message", content=[{"text": ANSWER_TEXT}]),
            ),
            make_named_event("response.output_item.added", item=_FUNCTION_CALL | {"arguments": ""}),
            make_named_event("response.function_call_arguments.delta", delta='{"id": 7}'),
            make_named_event(
                "response.output_item.done", item=_FUNCTION_CALL | {"arguments": '{"id": 7}'}
            ),
        ),
        encode_sse(
            make_named_event(
                "response.completed",
                response={"id": "r-1", "usage": {"input_tokens": 9, "output_tokens": 4}},
            )
        ),
        encode_sse(make_named_event("error", code="server_error", message="overloaded")),
        {
            "sources": ["help/returns"],
            "tool_calls": [{"name": "web_search_call", "arguments": {"q": "x"}}, LOOKUP_TOOL_CALL],
            "usage": _EXPECTED_USAGE,
            "conversation_id": "r-1",
        },
    ),
    "anthropic": PresetResponse(
        encode_sse(
            make_named_event(
                "message_start", message={"usage": {"input_tokens": 9, "output_tokens": 1}}
            ),
            make_named_event(
                "content_block_start",
                index=0,
                content_block=make_typed_object("thinking", thinking=""),
            ),
            make_anthropic_delta(0, "thinking_delta", thinking="Let me think."),
            make_named_event("ping"),
            make_named_event(
                "content_block_start", index=1, content_block=make_typed_object("text", text="")
            ),
            make_anthropic_delta(1, "text_delta", text=_FIRST_DELTA),
            make_anthropic_delta(1, "citations_delta", citation={"document_title": "help/returns"}),
            make_anthropic_delta(1, "text_delta", text=_SECOND_DELTA),
            make_named_event(
                "content_block_start",
                index=2,
                content_block=make_typed_object("tool_use", id="t1", name="lookup_order", input={}),
            ),
            make_anthropic_delta(2, "input_json_delta", partial_json='{"id"'),
            make_anthropic_delta(2, "input_json_delta", partial_json=": 7}"),
            make_named_event(
                "content_block_start",
                index=3,
                content_block=make_typed_object("server_tool_use", id="t2", name="clock", input={}),
            ),
            make_anthropic_delta(3, "input_json_delta", partial_json=""),
            make_named_event(
                "message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 4}
            ),
        ),
        encode_sse(make_named_event("message_stop")),
        encode_sse(
            make_named_event(
                "error", error=make_typed_object("overloaded_error", message="overloaded")
            )
        ),
        {
            "sources": ["help/returns"],
            "tool_calls": [LOOKUP_TOOL_CALL, {"name": "clock", "arguments": {}}],
            "usage": _EXPECTED_USAGE,
        },
    ),
    "vercel-ai": PresetResponse(
        encode_sse(
            make_typed_object("start"),
            make_typed_object("start-step"),
            make_typed_object("reasoning-delta", id="r", delta="Let me think."),
            make_typed_object("text-delta", id="t", delta=_FIRST_DELTA),
            make_typed_object("tool-input-start", toolCallId="c1", toolName="lookup_order"),
            make_typed_object("tool-input-delta", toolCallId="c1", inputTextDelta='{"id": 7}'),
            make_typed_object(
                "tool-input-available", toolCallId="c1", toolName="lookup_order", input={"id": 7}
            ),
            make_typed_object("finish-step"),
            make_typed_object("start-step"),
            make_typed_object("text-delta", id="t", delta="30 days"),
            make_typed_object("source-url", sourceId="1", url="help/old"),
            make_typed_object("reset-step"),
            make_typed_object("text-delta", id="t", delta=_SECOND_DELTA),
            make_typed_object("source-url", sourceId="2", url="help/returns"),
            make_typed_object("finish-step"),
        ),
        encode_sse(make_typed_object("finish", finishReason="stop"), "[DONE]"),
        encode_sse(make_typed_object("error", errorText="overloaded")),
        {"sources": ["help/returns"], "tool_calls": [LOOKUP_TOOL_CALL]},
    ),
    "dify": PresetResponse(
        b"event: ping\n\n"
        + encode_sse(
            make_dify_event("agent_thought", id="t1", tool="", tool_input=""),
            _AGENT_THOUGHT_EVENT,
            _AGENT_THOUGHT_EVENT | {"observation": "found"},
            make_dify_event("agent_message", answer=_FIRST_DELTA),
            make_dify_event("agent_message", answer=_SECOND_DELTA),
        ),
        encode_sse(
            make_dify_event(
                "message_end",
                metadata={
                    "usage": _OPENAI_USAGE | {"total_price": "0.01"},
                    "retriever_resources": [
                        {"document_name": "help/returns", "content": text} for text in "ab"
                    ],
                },
            )
        ),
        encode_sse(make_dify_event("error", status=500, code="internal", message="overloaded")),
        {
            "sources": ["help/returns"],
            "passages": ["a", "b"],
            "tool_calls": [LOOKUP_TOOL_CALL],
            "usage": _EXPECTED_USAGE,
            "conversation_id": "c-1",
        },
    ),
    "ollama": PresetResponse(
        encode_ndjson(
            make_ollama_message("", thinking="Let me think."),
            make_ollama_message(_FIRST_DELTA),
            make_ollama_message(_SECOND_DELTA),
            make_ollama_message("", tool_calls=[{"function": LOOKUP_TOOL_CALL}]),
        ),
        encode_ndjson(
            make_ollama_message("")
            | {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 4}
        ),
        encode_ndjson({"error": "overloaded"}),
        {"tool_calls": [LOOKUP_TOOL_CALL], "usage": _EXPECTED_USAGE},
    ),
}
