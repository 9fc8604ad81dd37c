"""A reply as OpenAI's chat completions and Responses APIs send it."""


def chat(reply, number, model):
    message = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": c.tool, "arguments": c.json},
            }
            for index, c in enumerate(reply.calls)
        ]
    finish = reply.stop_reason(done="stop", calls="tool_calls", refusal="content_filter")
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": _usage(reply.usage, "prompt_tokens", "completion_tokens"),
    }


def chat_stream(reply, number, model):
    completion = chat(reply, number, model)
    [choice] = completion["choices"]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        call["index"] = index
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    yield chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": completion["usage"]}
    yield "[DONE]"


def response(reply, number, model):
    content = [{"type": "output_text", "text": reply.text, "annotations": []}]
    items = (
        [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}]
        if reply.text
        else []
    )
    if reply.reasoning is not None:
        items.insert(
            0, {"type": "reasoning", "id": f"rs_{number}", "summary": []} | reply.reasoning
        )
    for index, call in enumerate(reply.calls):
        ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
        items.append({"type": "function_call", "name": call.tool, "arguments": call.json, **ids})
    cut = reply.stop_reason(
        done=None, calls=None, length="max_output_tokens", refusal="content_filter"
    )
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": cut and {"reason": cut},
        "output": [item | {"status": "completed"} for item in items],
        "usage": _usage(reply.usage, "input_tokens", "output_tokens"),
    }


def response_stream(reply, number, model):
    whole = response(reply, number, model)
    yield {
        "type": "response.created",
        "response": whole | {"status": "in_progress", "output": [], "usage": None},
    }
    for index, item in enumerate(whole["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}


def _usage(usage, sent, received):
    return {
        sent: usage.prompt,
        f"{sent}_details": {"cached_tokens": usage.cache_read},
        received: usage.output,
        f"{received}_details": {"reasoning_tokens": 0},
        "total_tokens": usage.prompt + usage.output,
    }
