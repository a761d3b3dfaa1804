"""Runs a batch with an asyncio loop over OpenAI's SDK: openai_batch.py URL RULES ROWS OUTPUT."""

import asyncio
import csv
import json
import sys
from pathlib import Path

from openai import AsyncOpenAI

CONCURRENCY = 16


async def main(url: str, rules: str, rows_path: str, output_path: str) -> None:
    client = AsyncOpenAI(base_url=url, api_key="none")
    with Path(rows_path).open(encoding="utf-8", newline="") as file:
        rows = iter(list(csv.DictReader(file)))

    async def work() -> None:
        for row in rows:
            response = await client.chat.completions.create(
                model="m",
                messages=[
                    {"role": "system", "content": rules},
                    {"role": "user", "content": row["input"]},
                ],
            )
            output.write(json.dumps(row | {"text": response.choices[0].message.content}) + "\n")

    with Path(output_path).open("w", encoding="utf-8") as output:
        await asyncio.gather(*(work() for _ in range(CONCURRENCY)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
