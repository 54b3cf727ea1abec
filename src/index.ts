// The `taskward` entry point. It exports what docs/library.md shows, and the types that those take and give.
export { defineTool, type LocalTool, OutcomeUnknown, type ToolContext } from './infra/servers/module/define-tool.ts';
export * from './interfaces/client/index.ts';
export { createTaskward, type Taskward, type TaskwardOptions } from './interfaces/embed.ts';
