import { helpDesk, startShop } from '../../support/shop.ts';
import { embedTaskward } from '../../support/taskward.ts';

export const ORDER = { order_id: 'A' };
export const refund = (amount, order_id = 'A') => ({ order_id, amount });

export const cap = (limit, history = 'subject_writes') => ({
  name: 'cap',
  tools: ['shop_refund'],
  require: `args.amount + sum(${history}.filter(c, c.tool == "shop_refund" && c.status != "error").map(c, c.args.amount)) <= ${limit}`,
  message: 'Offer a coupon instead.',
});

export const ORDER_FACT = { order: { tool: 'shop_lookup', args: { order_id: 'args.order_id' } } };

/** A help desk whose `free` tasks have these rules. Calls may repeat, and a look-up may answer with any fields. */
export function deskWith(shop, rules, { tools, ...rest } = {}) {
  return helpDesk(shop, { free: { rules }, tools: { 'shop_*': { repeat: false }, ...tools }, ...rest });
}

/** A fact from `shop_track`, which has no output schema, so a test may have it answer anything. */
export const PARCEL_FACT = { parcel: { tool: 'shop_track', args: { tracking_number: '"SF123456789CN"' } } };

/** A shop, a gateway with these rules, and one open task on order A. */
export async function startWith(rules, config = {}, options = {}) {
  const shop = await startShop();
  const taskward = await embedTaskward(deskWith(shop, rules, config), options);
  return { shop, taskward, task: await taskward.open('free', ORDER) };
}
