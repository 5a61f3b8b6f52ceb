"""Usage: grpc_only_proxy.py HOST:PORT

Prints its own address. It passes HTTP/2 on, and answers anything else as a proxy for gRPC does.
"""

import asyncio
import contextlib
import sys

PREFACE = b"PRI * HTTP/2.0"


async def relay(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def serve(reader, writer):
    with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
        if await reader.readexactly(len(PREFACE)) != PREFACE:
            writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            return
        from_node, to_node = await asyncio.open_connection(*sys.argv[1].split(":"))
        to_node.write(PREFACE)
        await asyncio.gather(relay(reader, to_node), relay(from_node, writer))


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())
