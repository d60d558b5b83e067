"""A scripted endpoint that costs little. A prompt reads 'SECONDS PIECES': how long to wait, and how much to stream.

With 'SECONDS PIECES GAP TAG', the pieces are GAP seconds apart, and each tells which messages it answers.
"""

import asyncio
import json
import zlib


def marked(messages: list[dict[str, str]], pieces: int) -> list[str]:
    mark = zlib.crc32(json.dumps([[each["role"], each["content"]] for each in messages]).encode())
    return [f"{' ' if number else ''}{mark:08x}.{number}" for number in range(pieces)]


def frame(delta: dict[str, str], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return chunk(f"data: {json.dumps({'model': 'scripted', 'choices': [choice]})}\n\n".encode())


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            body = json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))
            seconds, pieces, *paced = body["messages"][-1]["content"].split()
            texts = marked(body["messages"], int(pieces)) if paced else ["word "] * int(pieces)
            await asyncio.sleep(float(seconds))
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
            for text in texts:
                if writer.is_closing():
                    return
                writer.write(frame({"content": text}))
                await asyncio.sleep(float(paced[0]) if paced else 0)  # even 0 lets the streams interleave
            writer.write(frame({}, "stop") + chunk(b"data: [DONE]\n\n") + chunk(b""))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
