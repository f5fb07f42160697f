"""Relay one TCP port to another, holding all that passes in either direction for some seconds."""

import asyncio
import sys

host = sys.argv[1]
port = int(sys.argv[2])
target = int(sys.argv[3])
delay = float(sys.argv[4])


async def carry(reader, writer):
    loop = asyncio.get_running_loop()
    while data := await reader.read(1 << 20):
        loop.call_later(delay, writer.write, data)
    loop.call_later(delay, writer.close)


async def relay(reader, writer):
    try:
        far_reader, far_writer = await asyncio.open_connection(host, target)
    except OSError:  # The bench is not there yet.
        writer.close()
        return
    await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))


async def main():
    await (await asyncio.start_server(relay, host, port)).serve_forever()


asyncio.run(main())
