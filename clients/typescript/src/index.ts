export { Cuecard, type ClientOptions, type RequestOptions } from "./client.js";
export { ConnectionError, CuecardError, FailedError, RefusedError } from "./errors.js";
export type { ReplyStream } from "./stream.js";
export type * from "./types.js";
