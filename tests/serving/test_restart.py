"""A server that is killed. The chat page's part is in test_page.py."""

import httpx2
from browsing import Served
from building import asking_first, listing_messages


def test_a_chat_client_keeps_its_open_question_and_its_variables(command, endpoint, saved):
    def second_reply(document, first, second):
        server, messages = Served(command, saved(document, f"{first}.json")), []
        try:
            for text in (first, second):
                if messages:
                    server.kill()
                    server.start()
                messages.append({"role": "user", "content": text})
                body = {"model": "any", "messages": messages}
                reply = httpx2.post(f"{server.url}/v1/chat/completions", json=body, trust_env=False, timeout=60)
                messages.append({"role": "assistant", "content": reply.json()["choices"][0]["message"]["content"]})
        finally:
            server.kill()
        return messages[-1]["content"]

    assert second_reply(asking_first(), "it", "yes") == "echo: it"
    assert second_reply(listing_messages(), "one", "two") == '["one", "two"]'
