export { GamClient } from "./client.js";
export * from "./errors.js";
export type { ResearchEvent } from "./events.js";
export type { CallOptions, ClientOptions } from "./http.js";
export type { components, operations, paths } from "./generated/schema.js";
export type * from "./types.js";
