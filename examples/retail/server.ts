// The shop's backend as `tools.json` describes it, quirks included: node --import tsx server.ts FOLDER
import { calculate, cents, fail, type Handlers, own, serveMock, total } from '../tau/mock.ts';
import { type Db, type Item, type Method, type Order, type Transaction, UNSET, type User } from './data.ts';

type OnOrder<T = object> = { order_id: string; payment_method_id: string } & T;
type Swap = OnOrder<{ item_ids: string[]; new_item_ids: string[] }>;

const PENDING = ['pending', 'pending (item modified)'];
const NOT_PENDING = 'Non-pending order cannot be modified';

const userOf = (db: Db, id: string): User => db.users.get(id) ?? fail('User not found');
const findUser = (db: Db, test: (user: User) => boolean): string =>
  db.users.all().find(test)?.user_id ?? fail('User not found');
const alike = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
const shown = (order: Order, changes: object = {}): object => ({ ...UNSET, ...Object.assign(order, changes) });
const methodOf = (db: Db, order: Order, id: string): Method =>
  own(userOf(db, order.user_id).payment_methods, id) ?? fail('Payment method not found');

function orderOf(db: Db, id: string, statuses?: string[], complaint = ''): Order {
  const order = db.orders.get(id) ?? fail('Order not found');
  return statuses?.includes(order.status) === false ? fail(complaint) : order;
}

function requireItems({ items }: Order, ids: string[], complaint: (id: string) => string): void {
  for (const id of ids) {
    if (ids.filter((other) => other === id).length > items.filter(({ item_id }) => item_id === id).length)
      fail(complaint(id));
  }
}

function requireBalance({ source, balance }: Method, amount: number, what: string): void {
  if (source === 'gift_card' && balance < amount) fail(`Insufficient gift card balance to pay for the ${what}`);
}

function book(db: Db, order: Order, transaction: Transaction): void {
  const { transaction_type, amount, payment_method_id } = transaction;
  const method = methodOf(db, order, payment_method_id);
  if (method.source === 'gift_card')
    method.balance = cents(method.balance + (transaction_type === 'refund' ? amount : -amount));
  order.payment_history.push(transaction);
}

/** The variant that is to replace one of the order's items, and how much more it costs. */
function replacement(db: Db, order: Order, oldId: string, newId = ''): { variant: Item; extra: number } {
  const old = order.items.find(({ item_id }) => item_id === oldId);
  const variant = own(db.products.get(old?.product_id ?? '')?.variants ?? {}, newId) ?? fail('Variant not found');
  if (!variant.available) fail(`New item ${newId} not found or available`);
  return { variant, extra: variant.price - (old?.price ?? 0) };
}

const handlers: Handlers<Db> = {
  transfer_to_human_agents: () => 'Transfer successful',
  calculate: (_db, args: { expression: string }) => calculate(args.expression, 'Invalid characters in expression'),
  get_user_details: (db, args: User) => userOf(db, args.user_id),
  get_order_details: (db, args: OnOrder) => shown(orderOf(db, args.order_id)),
  get_product_details: (db, args: { product_id: string }) =>
    db.products.get(args.product_id) ?? fail('Product not found'),
  find_user_id_by_email: (db, args: User) => findUser(db, ({ email }) => alike(email, args.email)),
  find_user_id_by_name_zip: (db, { first_name, last_name, zip }: User['name'] & User['address']) =>
    findUser(
      db,
      ({ name, address }) =>
        alike(name.first_name, first_name) && alike(name.last_name, last_name) && address.zip === zip,
    ),
  list_all_product_types: (db) =>
    Object.fromEntries(
      db.products
        .all()
        .map(({ name, product_id }) => [name, product_id] as const)
        .sort(),
    ),

  modify_user_address: (db, { user_id, ...address }: { user_id: string }) =>
    Object.assign(userOf(db, user_id), { address }),
  modify_pending_order_address: (db, { order_id, ...address }: OnOrder) =>
    shown(orderOf(db, order_id, PENDING, NOT_PENDING), { address }),

  cancel_pending_order(db, { order_id, reason }: OnOrder<{ reason: string }>) {
    const order = orderOf(db, order_id, ['pending'], 'Non-pending order cannot be cancelled');
    if (!['no longer needed', 'ordered by mistake'].includes(reason)) fail('Invalid reason');
    for (const paid of [...order.payment_history]) book(db, order, { ...paid, transaction_type: 'refund' });
    return shown(order, { status: 'cancelled', cancel_reason: reason });
  },

  modify_pending_order_payment(db, { order_id, payment_method_id }: OnOrder) {
    const order = orderOf(db, order_id, PENDING, NOT_PENDING);
    const method = methodOf(db, order, payment_method_id);
    const [paid, ...later] = order.payment_history;
    if (paid?.transaction_type !== 'payment' || later.length > 0)
      fail('There should be exactly one payment for a pending order');
    if (paid.payment_method_id === payment_method_id)
      fail('The new payment method should be different from the current one');
    requireBalance(method, paid.amount, 'order');
    book(db, order, { ...paid, payment_method_id });
    book(db, order, { ...paid, transaction_type: 'refund' });
    return shown(order);
  },

  modify_pending_order_items(db, { order_id, item_ids, new_item_ids, payment_method_id }: Swap) {
    const order = orderOf(db, order_id, ['pending'], NOT_PENDING);
    requireItems(order, item_ids, (id) => `${id} not found`);
    if (item_ids.length !== new_item_ids.length) fail('The number of items to be exchanged should match');
    const swaps = item_ids.map((id, index) =>
      id === new_item_ids[index]
        ? fail('The new item id should be different from the old item id')
        : { id, ...replacement(db, order, id, new_item_ids[index]) },
    );
    const extra = total(swaps.map((swap) => swap.extra));
    requireBalance(methodOf(db, order, payment_method_id), extra, 'new item');
    book(db, order, { transaction_type: extra > 0 ? 'payment' : 'refund', amount: Math.abs(extra), payment_method_id });
    const { price, options } = swaps.at(-1)?.variant ?? {};
    for (const { id, variant } of swaps) {
      const item = order.items.find(({ item_id }) => item_id === id);
      Object.assign(item ?? {}, { item_id: variant.item_id, price, options });
    }
    return shown(order, { status: 'pending (item modified)' });
  },

  exchange_delivered_order_items(db, { order_id, item_ids, new_item_ids, payment_method_id }: Swap) {
    const order = orderOf(db, order_id, ['delivered'], 'Non-delivered order cannot be exchanged');
    requireItems(order, item_ids, (id) => `Number of ${id} not found.`);
    if (item_ids.length !== new_item_ids.length) fail('The number of items to be exchanged should match.');
    const extra = cents(total(item_ids.map((id, index) => replacement(db, order, id, new_item_ids[index]).extra)));
    requireBalance(methodOf(db, order, payment_method_id), extra, 'price difference');
    return shown(order, {
      status: 'exchange requested',
      exchange_items: item_ids.toSorted(),
      exchange_new_items: new_item_ids.toSorted(),
      exchange_payment_method_id: payment_method_id,
      exchange_price_difference: extra,
    });
  },

  return_delivered_order_items(db, { order_id, item_ids, payment_method_id }: Swap) {
    const order = orderOf(db, order_id, ['delivered'], 'Non-delivered order cannot be returned');
    const isOriginal = order.payment_history[0]?.payment_method_id === payment_method_id;
    if (methodOf(db, order, payment_method_id).source !== 'gift_card' && !isOriginal)
      fail('Payment method should be the original payment method');
    requireItems(order, item_ids, () => 'Some item not found');
    return shown(order, {
      status: 'return requested',
      return_items: item_ids.toSorted(),
      return_payment_method_id: payment_method_id,
    });
  },
};

serveMock('retail', handlers, process.argv[2]);
