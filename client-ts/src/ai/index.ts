export type { MemoryOptions } from "./memory.js";
export { withMemory } from "./middleware.js";
export { memoryTools, type ToolOptions } from "./tools.js";
