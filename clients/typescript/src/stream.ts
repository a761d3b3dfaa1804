import { ConnectionError, errorFrom, isErrorReport, overNetwork } from "./errors.js";
import type { Reply } from "./types.js";

/** Yields the data of each server-sent event. The server writes it on a single line. */
async function* eventData(response: Response, signal: AbortSignal | undefined): AsyncGenerator<string> {
  if (response.body === null) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinishedLine = "";
  try {
    for (;;) {
      const { done, value } = await overNetwork(reader.read(), signal);
      if (done) return;
      const lines = value.split("\n");
      lines[0] = unfinishedLine + (lines[0] ?? "");
      unfinishedLine = lines.pop() ?? "";
      yield* lines.filter((line) => line.startsWith("data:")).map((line) => line.slice("data:".length));
    }
  } finally {
    // Closing the connection cancels the run. A stream that has failed cannot be closed.
    await reader.cancel().catch(() => undefined);
  }
}

/**
 * A streamed response. Iterate over its text with `for await`, and then await `reply`.
 *
 * The call starts when the loop does, and is cancelled if the loop exits early. A response that
 * fails validation throws at the end, so the text is complete only if the loop does not throw.
 */
export class ReplyStream implements AsyncIterable<string> {
  readonly #events: AsyncGenerator<string>;
  /** The texts that have arrived and that the loop has not taken, since `reply` reads ahead. */
  readonly #texts: string[] = [];
  #reply: Reply | undefined;
  #error: unknown = new ConnectionError("the stream ended before its reply");

  constructor(send: () => Promise<Response>, signal: AbortSignal | undefined) {
    this.#events = this.#read(send, signal);
  }

  /** Yields each text, and keeps the reply or the error. */
  async *#read(send: () => Promise<Response>, signal: AbortSignal | undefined): AsyncGenerator<string> {
    try {
      const response = await send();
      for await (const data of eventData(response, signal)) {
        const event = JSON.parse(data) as { delta: string } | Reply;
        if (isErrorReport(event)) throw errorFrom(event, response);
        if ("delta" in event) yield event.delta;
        else this.#reply = event;
      }
    } catch (error) {
      this.#error = error;
    }
  }

  /** Waits for one more text, and returns false at the end of the stream. */
  async #receive(): Promise<boolean> {
    const next = await this.#events.next();
    if (!next.done) this.#texts.push(next.value);
    return !next.done;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<string> {
    let isOpen = true;
    try {
      while (isOpen) {
        isOpen = await this.#receive();
        yield* this.#texts.splice(0);
      }
    } finally {
      if (isOpen) this.#error = new DOMException("the loop left the stream early", "AbortError");
      await this.#events.return(undefined);
    }
    await this.reply;
  }

  /** The validated response. This reads whatever is left of the stream. */
  get reply(): Promise<Reply> {
    return this.#finish();
  }

  async #finish(): Promise<Reply> {
    while (await this.#receive());
    if (this.#reply === undefined) throw this.#error;
    return this.#reply;
  }
}
