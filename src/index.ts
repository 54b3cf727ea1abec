export { listen, type Listener } from './api/listen.ts';
export { type Config, loadConfig } from './config/load.ts';
export * from './client/index.ts';
export { createTaskward, type Taskward, type TaskwardOptions } from './embed.ts';
export { createGateway, type Gateway, type GatewayOptions } from './gateway.ts';
export { defineTool, type LocalTool, OutcomeUnknown, type ToolContext } from './servers/module/define-tool.ts';
