import type { Table } from '../tau/mock.ts';

export type Cabin = 'basic_economy' | 'economy' | 'business';

export interface Day {
  status: string;
  available_seats: Record<Cabin, number>;
  prices: Record<Cabin, number>;
}

export interface Flight {
  flight_number: string;
  origin: string;
  destination: string;
  scheduled_departure_time_est: string;
  scheduled_arrival_time_est: string;
  dates: Record<string, Day>;
}

export interface Leg {
  flight_number: string;
  date: string;
}

export interface Segment extends Leg {
  price: number;
  origin: string;
  destination: string;
}

export interface Payment {
  payment_id: string;
  amount: number;
}

export interface Reservation {
  reservation_id: string;
  user_id: string;
  cabin: Cabin;
  flights: Segment[];
  passengers: object[];
  payment_history: Payment[];
  created_at: string;
  total_baggages: number;
  nonfree_baggages: number;
  insurance: 'yes' | 'no';
  status?: 'cancelled';
}

export interface User {
  payment_methods: Record<string, { source: string; id: string; amount: number }>;
  reservations: string[];
}

export interface Db {
  flights: Table<Flight>;
  reservations: Table<Reservation>;
  users: Table<User>;
}

export const AIRPORTS = {
  SFO: 'San Francisco',
  JFK: 'New York',
  LAX: 'Los Angeles',
  ORD: 'Chicago',
  DFW: 'Dallas',
  DEN: 'Denver',
  SEA: 'Seattle',
  ATL: 'Atlanta',
  MIA: 'Miami',
  BOS: 'Boston',
  PHX: 'Phoenix',
  IAH: 'Houston',
  LAS: 'Las Vegas',
  MCO: 'Orlando',
  EWR: 'Newark',
  CLT: 'Charlotte',
  MSP: 'Minneapolis',
  DTW: 'Detroit',
  PHL: 'Philadelphia',
  LGA: 'LaGuardia',
};
