import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

/**
 * The calls that an agent makes for a late parcel, written out so that no model is needed.
 * It is an ordinary MCP client: all that it knows of Taskward is a URL and the task's token.
 */
export async function handleLateParcel(url: string, token: string, order_id: string): Promise<void> {
  const client = new Client({ name: 'help-desk', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' } });
  const headers = { authorization: `Bearer ${token}` };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }));

  async function call<T>(name: string, args: Record<string, unknown>, { mayBeRefused = false } = {}): Promise<T> {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: args });
    const text = content
      .map((block) => (block.type === 'text' ? block.text : ''))
      .join(' ')
      .replace(/\s+/g, ' ');
    if (isError && !mayBeRefused) throw new Error(`${name} failed: ${text}`);
    console.log(
      `  ${name} ${JSON.stringify(args)}\n    ${isError ? 'REFUSED' : 'ok'}: ${text.length > 170 ? `${text.slice(0, 170)}…` : text}`,
    );
    return structuredContent as T;
  }

  const { tracking_number } = await call<{ tracking_number: string }>('shop_lookup', { order_id });
  await call('task_intent', { intent: 'verify_delivery_delay', params: { tracking_number } });
  // Models drop characters from ids. The refusal names the field, and the shop never sees the call.
  await call('shop_track', { tracking_number: tracking_number.slice(0, -2) }, { mayBeRefused: true });
  const { days_late } = await call<{ days_late: number }>('shop_track', { tracking_number });
  await call('files_read_text_file', { path: 'late-delivery.md' });
  await call('task_intent', { intent: 'compensate' });
  await call('shop_coupon', { order_id, amount: 20, reason: `Parcel ${days_late} days late` });
  await client.close();
}
