"""A reply as the Gemini API sends it."""


def whole(reply, number, model):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": call.tool, "args": call.arguments}} for call in reply.calls]
    finish = reply.stop_reason(done="STOP", calls="STOP", length="MAX_TOKENS", refusal="SAFETY")
    return {
        "responseId": f"response-{number}",
        "modelVersion": model,
        "candidates": [
            {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": finish}
        ],
        "usageMetadata": {
            "promptTokenCount": reply.usage.prompt,
            "cachedContentTokenCount": reply.usage.cache_read,
            "candidatesTokenCount": reply.usage.output,
            "totalTokenCount": reply.usage.prompt + reply.usage.output,
        },
    }


def stream(reply, number, model):
    yield whole(reply, number, model)
