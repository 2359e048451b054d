"""The Python half of `cargo xtask bench mailbox`.

Each thread sends, receives and acknowledges through one mailbox. It prints the seconds that took.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

# Only the benchmark's own environment has these packages.
import redis  # type: ignore[import-not-found, unused-ignore]
import weakincentives.contrib.mailbox as original  # type: ignore[import-not-found, unused-ignore]


@dataclass(frozen=True, slots=True)
class Job:
    number: int
    text: str


def main() -> None:
    callers, each, text_bytes = map(int, sys.argv[2:])
    client = redis.Redis.from_url(sys.argv[1])
    mailbox = original.RedisMailbox(name="bench", client=client, body_type=Job)

    def caller(count: int) -> int:
        total = 0
        for number in range(count):
            mailbox.send(Job(number, "x" * text_bytes))
            [message] = mailbox.receive()
            total += message.body.number
            message.acknowledge()
        return total

    with ThreadPoolExecutor(callers) as threads:
        for count in (1, each):
            start = time.perf_counter()
            total = sum(threads.map(caller, [count] * callers))
            seconds = time.perf_counter() - start
            if total != callers * sum(range(count)):
                sys.exit("the messages received are not those sent")
    mailbox.close()
    print(seconds)


if __name__ == "__main__":
    main()
