"""A reply as Anthropic's Messages API sends it."""


def whole(reply, number, model):
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    for index, call in enumerate(reply.calls):
        blocks.append(
            {
                "type": "tool_use",
                "id": f"toolu_{number}_{index}",
                "name": call.tool,
                "input": call.arguments,
            }
        )
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": reply.stop_reason(done="end_turn", calls="tool_use", length="max_tokens"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.usage.input,
            "output_tokens": reply.usage.output,
            "cache_read_input_tokens": reply.usage.cache_read,
            "cache_creation_input_tokens": reply.usage.cache_write,
        },
    }


def stream(reply, number, model):
    message, calls = whole(reply, number, model), iter(reply.calls)
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            blank, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            blank, delta = (
                {"input": {}},
                {"type": "input_json_delta", "partial_json": next(calls).json},
            )
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"]},
        "usage": message["usage"],
    }
    yield {"type": "message_stop"}
