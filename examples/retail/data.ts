import type { Table } from '../tau/mock.ts';

export interface Item {
  item_id: string;
  price: number;
  options: Record<string, string>;
}

export interface Product {
  name: string;
  product_id: string;
  variants: Record<string, Item & { available: boolean }>;
}

export interface Transaction {
  transaction_type: 'payment' | 'refund';
  amount: number;
  payment_method_id: string;
}

export interface Order {
  user_id: string;
  status: string;
  items: (Item & { product_id: string })[];
  payment_history: Transaction[];
}

export interface Method {
  source: string;
  balance: number;
}

export interface User {
  user_id: string;
  name: { first_name: string; last_name: string };
  email: string;
  address: { zip: string };
  payment_methods: Record<string, Method>;
}

export interface Db {
  products: Table<Product>;
  orders: Table<Order>;
  users: Table<User>;
}

/** Every order is shown with these, until they are set. */
export const UNSET = {
  cancel_reason: null,
  exchange_items: null,
  exchange_new_items: null,
  exchange_payment_method_id: null,
  exchange_price_difference: null,
  return_items: null,
  return_payment_method_id: null,
};
