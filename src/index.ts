export { listen, type Listener } from './api/listen.ts';
export { type Config, loadConfig } from './config/load.ts';
export { createGateway, type Gateway, type GatewayOptions } from './gateway.ts';
export { type FieldError, Refusal, type RefusalCode } from './refusal.ts';
export { defineTool, type LocalTool, OutcomeUnknown, type ToolContext } from './servers/module/define-tool.ts';
