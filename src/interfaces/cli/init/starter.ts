import { stringify } from 'yaml';
import type { JsonObject } from '../../../lib/json.ts';

const SAMPLE_SERVERS = `servers:
  # files: { command: npx, args: [-y, '@modelcontextprotocol/server-filesystem', ./reports] }
  # shop: { url: 'https://shop.example.com/mcp', headers: { Authorization: 'Bearer \${SHOP_TOKEN}' } }
  # crm: { openapi: ./crm.yaml, base_url: 'https://crm.example.com' }
`;

/** A first `taskward.yaml`. `keys` names the variables that hold its two keys. */
export function starter(servers: Record<string, JsonObject>, keys: { admin: string; assistant: string }): string {
  const listed =
    Object.keys(servers).length > 0 ? stringify({ servers }, { lineWidth: 0, singleQuote: true }) : SAMPLE_SERVERS;
  return `# yaml-language-server: $schema=.taskward/schema.json
# A save takes effect at once, and \`taskward check\` tests it. \${NAME} reads the environment or .taskward/secrets.env.

# Where tools come from. Each is offered as <server>_<tool>; \`allow: [read_*]\` offers only some.
${listed}
keys:
  admin: { secret: '\${${keys.admin}}', role: admin }
  assistant: { secret: '\${${keys.assistant}}', role: assistant } # for your MCP client

roles:
  # Every call is checked against its tool's schema and journalled. Narrow these lists to what the client needs.
  assistant:
    direct_tools: ['*'] # outside any task
    resources: ['*']
    prompts: ['*']
    task_types: ['*']
    intents: ['*']
    tools: ['*'] # inside a task

# tools:
#   files_*_file: { guards: { path: { inside: ./reports } } }
#   shop_refund: { total_rate: 10/m }

# rules: # these hold for every call; decide with \`taskward approvals\` or in the console
#   - name: large-refund
#     tools: [shop_refund]
#     approve_if: args.amount > 200

# task_types: # one piece of work for one user, with tools and rules of its own
#   returns:
#     context: { type: object, required: [order_id] }
#     subject: order_id
#     tools: [shop_lookup, shop_refund]
#     rules:
#       - name: own-order
#         tools: [shop_lookup, shop_refund]
#         require: args.order_id == task.context.order_id
#         message: This task covers only the customer's own order.
`;
}
