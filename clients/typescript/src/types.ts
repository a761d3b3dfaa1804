import type { components, operations } from "./schema.js";

/** Every type that the server responds with, by name. */
export type Schemas = components["schemas"];

export type Compiled = Schemas["Compiled"];
export type Diagnostic = Schemas["Diagnostic"];
export type Manifest = Schemas["Manifest"];
export type Reply = Schemas["Reply"];
export type Usage = Schemas["Usage"];

/** The body of an error response. That of a run also has its usage, and any rejected reply. */
export type ErrorReport = Schemas["Error"] & Partial<Schemas["RunError"]>;

/** The name of an operation in the server's OpenAPI document. */
export type Operation = keyof operations;

type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : undefined;
type Fields<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>;

/** The arguments of an operation, whether they go in its path, its query or its body. */
export type Arguments<Name extends Operation> = Fields<operations[Name]["parameters"]["path"]> &
  Fields<operations[Name]["parameters"]["query"]> &
  Fields<Json<operations[Name]["requestBody"]>>;

/** The result of an operation. */
export type Result<Name extends Operation> = Json<operations[Name]["responses"][200]>;

export type RunArguments = Omit<Arguments<"run">, "stream">;
