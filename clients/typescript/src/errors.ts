import type { Diagnostic, ErrorReport } from "./types.js";

/** An error that the server reported. Programs should match on `code`, which is stable. */
export class CuecardError extends Error {
  override name = "CuecardError";
  readonly code: string;
  readonly hint: string | null;
  readonly diagnostics: Diagnostic[];

  constructor(
    /** The server's whole response. */
    readonly report: ErrorReport,
    /** The HTTP status. It is 200 for an error that ends a stream. */
    readonly status: number,
    /** The seconds to wait before another attempt, if the server named any. */
    readonly retryAfter: number | null = null,
  ) {
    super(report.error.message);
    this.code = report.error.code;
    this.hint = report.error.hint;
    this.diagnostics = report.diagnostics;
  }
}

/** The request, the prompt or the model's response was rejected. The same call would fail again. */
export class RefusedError extends CuecardError {
  override name = "RefusedError";
}

/** The provider or the database failed, or the server is busy. A later call may succeed. */
export class FailedError extends CuecardError {
  override name = "FailedError";
}

/** No complete response came from a cuecard server. */
export class ConnectionError extends Error {
  override name = "ConnectionError";
}

/** Returns whether `body` is one of the server's errors, and not a result or a proxy's page. */
export function isErrorReport(body: unknown): body is ErrorReport {
  return typeof body === "object" && body !== null && "error" in body && "diagnostics" in body;
}

export function errorFrom(report: ErrorReport, response: Response): CuecardError {
  const retryAfter = response.headers.get("retry-after");
  // An error inside a stream has no status, but its `type` shows whose fault it is.
  const isServerError = "type" in report.error && report.error.type === "server_error";
  const hasFailed = isServerError || response.status === 424 || response.status === 429;
  const ErrorClass = hasFailed ? FailedError : RefusedError;
  return new ErrorClass(report, response.status, retryAfter === null ? null : Number(retryAfter));
}

/** Awaits `work`. A network failure becomes a `ConnectionError`, and an abort keeps its reason. */
export async function overNetwork<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    signal?.throwIfAborted();
    throw new ConnectionError("the connection to the cuecard server failed", { cause });
  }
}
