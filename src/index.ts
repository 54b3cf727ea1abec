export { listen, type Listener } from './interfaces/api/listen.ts';
export { type Config, loadConfig } from './config/load.ts';
export * from './interfaces/client/index.ts';
export { createTaskward, type Taskward, type TaskwardOptions } from './interfaces/embed.ts';
export { createGateway, type Gateway, type GatewayOptions } from './app/gateway.ts';
export { defineTool, type LocalTool, OutcomeUnknown, type ToolContext } from './infra/servers/module/define-tool.ts';
