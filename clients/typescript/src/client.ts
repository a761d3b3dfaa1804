import { ConnectionError, errorFrom, isErrorReport, overNetwork } from "./errors.js";
import type { paths } from "./schema.js";
import { ReplyStream } from "./stream.js";
import type { Arguments, Compiled, Reply, Result, RunArguments } from "./types.js";

export interface ClientOptions {
  /** The server's address. Default: `http://127.0.0.1:8642`. */
  baseUrl?: string;
  /** A key from `cuecard keys create`. Keep it in your backend. */
  apiKey: string;
  /** A replacement for the global `fetch`. */
  fetch?: typeof fetch;
}

export interface RequestOptions {
  /** Aborting it cancels the call on the server too. */
  signal?: AbortSignal;
}

type Method = "GET" | "POST" | "PUT" | "DELETE";

/** A client for one cuecard server. */
export class Cuecard {
  readonly #baseUrl: string;
  readonly #apiKey: string;
  readonly #fetch: typeof fetch;

  constructor(options: ClientOptions) {
    if (!options.apiKey) throw new TypeError("`apiKey` is missing");
    // The address that OpenAI's clients are given ends in `/v1`, and works here too.
    this.#baseUrl = (options.baseUrl ?? "http://127.0.0.1:8642").replace(/(\/v1)?\/*$/, "");
    this.#apiKey = options.apiKey;
    this.#fetch = options.fetch ?? ((...args) => fetch(...args));
  }

  /** Compiles a prompt and its inputs into a request that fits the context window. */
  async compile(args: Arguments<"compile">, options?: RequestOptions): Promise<Compiled> {
    return only(await this.compileAll(args, options), "compileAll");
  }

  /** Compiles the requests that together cover a section with `overflow: split`. */
  async compileAll(args: Arguments<"compile">, options?: RequestOptions): Promise<Compiled[]> {
    const result: Result<"compile"> = await this.#request("POST", "/v1/compile", args, options);
    return "requests" in result ? result.requests : [result];
  }

  /** Compiles a prompt, calls the model, validates the response and records the call. */
  run(args: RunArguments, options?: RequestOptions): Promise<Reply> {
    return this.#request("POST", "/v1/run", { ...args, single: true }, options);
  }

  /** Runs every request of a prompt with `overflow: split`, and returns the responses in order. */
  async runAll(args: RunArguments, options?: RequestOptions): Promise<Reply[]> {
    const result: Result<"run"> = await this.#request("POST", "/v1/run", args, options);
    return "replies" in result ? result.replies : [result];
  }

  /** Runs a prompt as `run` does, but yields the response's text as it arrives. */
  stream(args: RunArguments, options?: RequestOptions): ReplyStream {
    const send = () => this.#send("POST", "/v1/run", { ...args, stream: true }, options?.signal);
    return new ReplyStream(send, options?.signal);
  }

  /** Counts the tokens in a text, document or image. */
  count(args: Arguments<"count">, options?: RequestOptions): Promise<Result<"count">> {
    return this.#request("POST", "/v1/count", args, options);
  }

  /** Scans a text or a file for prompt injection and sensitive data. */
  scan(args: Arguments<"scan">, options?: RequestOptions): Promise<Result<"scan">> {
    return this.#request("POST", "/v1/scan", args, options);
  }

  /** Records a rating or a measurement for a call or a user. */
  feedback(args: Arguments<"feedback">, options?: RequestOptions): Promise<Result<"feedback">> {
    return this.#request("POST", "/v1/feedback", args, options);
  }

  /** Lists a page of the published prompts. */
  prompts(args: Arguments<"prompts"> = {}, options?: RequestOptions): Promise<Result<"prompts">> {
    return this.#request("GET", "/v1/prompts", args, options);
  }

  /** Publishes a version of a prompt, given the text of its files. */
  publish(args: Arguments<"publish">, options?: RequestOptions): Promise<Result<"publish">> {
    return this.#request("POST", "/v1/prompts", args, options);
  }

  /** Lists a page of a prompt's versions, newest first. */
  versions(args: Arguments<"versions">, options?: RequestOptions): Promise<Result<"versions">> {
    return this.#request("GET", "/v1/prompts/{name}/versions", args, options);
  }

  /** Returns a version with its files. */
  show(args: Arguments<"show">, options?: RequestOptions): Promise<Result<"show">> {
    return this.#request("GET", "/v1/versions/{prompt}", args, options);
  }

  /** Points a label at a version. */
  promote(args: Arguments<"promote">, options?: RequestOptions): Promise<Result<"promote">> {
    return this.#request("PUT", "/v1/prompts/{name}/labels/{label}", args, options);
  }

  /** Points a label back at its previous version. */
  rollback(args: Arguments<"rollback">, options?: RequestOptions): Promise<Result<"rollback">> {
    return this.#request("POST", "/v1/prompts/{name}/labels/{label}/rollback", args, options);
  }

  /** Removes a label. */
  unlabel(args: Arguments<"unlabel">, options?: RequestOptions): Promise<Result<"unlabel">> {
    return this.#request("DELETE", "/v1/prompts/{name}/labels/{label}", args, options);
  }

  /** Marks a version as deprecated. */
  deprecate(args: Arguments<"deprecate">, options?: RequestOptions): Promise<Result<"deprecate">> {
    return this.#request("POST", "/v1/versions/{prompt}/deprecate", args, options);
  }

  /** Stops serving a version. */
  archive(args: Arguments<"archive">, options?: RequestOptions): Promise<Result<"archive">> {
    return this.#request("POST", "/v1/versions/{prompt}/archive", args, options);
  }

  /** Lists a page of the audit log, newest first. */
  log(args: Arguments<"log"> = {}, options?: RequestOptions): Promise<Result<"log">> {
    return this.#request("GET", "/v1/log", args, options);
  }

  /** Compares two versions. */
  diff(args: Arguments<"diff">, options?: RequestOptions): Promise<Result<"diff">> {
    return this.#request("GET", "/v1/diff", args, options);
  }

  async #request<T>(method: Method, route: keyof paths, args: object, options?: RequestOptions): Promise<T> {
    const response = await this.#send(method, route, args, options?.signal);
    return (await overNetwork(response.json(), options?.signal)) as T;
  }

  /** Sends `args` in the path, and the rest of them in the query or the body. */
  async #send(method: Method, route: keyof paths, args: object, signal?: AbortSignal): Promise<Response> {
    const rest = new Map<string, unknown>(Object.entries(args).filter(([, value]) => value != null));
    const path = route.replace(/\{(\w+)\}/g, (_, name: string) => {
      const segment = String(rest.get(name) ?? "");
      // A URL would resolve these to another route.
      if (["", ".", ".."].includes(segment)) throw new TypeError(`\`${name}\` is not a valid name`);
      rest.delete(name);
      return encodeURIComponent(segment);
    });
    const url = new URL(this.#baseUrl + path);
    const hasBody = method === "POST" || method === "PUT";
    for (const [name, value] of hasBody ? [] : rest) url.searchParams.set(name, String(value));
    const request = this.#fetch(url, {
      method,
      headers: { authorization: `Bearer ${this.#apiKey}`, "content-type": "application/json" },
      body: hasBody ? JSON.stringify(Object.fromEntries(rest)) : undefined,
      signal,
    });
    const response = await overNetwork(request, signal);
    if (response.ok) return response;
    const body: unknown = await response.json().catch(() => undefined);
    signal?.throwIfAborted();
    if (isErrorReport(body)) throw errorFrom(body, response);
    throw new ConnectionError(`${url.origin} answered ${response.status}, and not as cuecard does`);
  }
}

function only<T>([first, ...others]: T[], method: string): T {
  if (first === undefined || others.length > 0) {
    throw new TypeError(`the prompt is split into several requests, so call \`${method}\``);
  }
  return first;
}
