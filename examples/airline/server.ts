// The airline's backend as `tools.json` describes it, quirks included: node --import tsx server.ts FOLDER
import { calculate, fail, type Handlers, own, serveMock, total } from '../tau/mock.ts';
import { AIRPORTS, type Cabin, type Db, type Flight, type Leg } from './data.ts';
import type { Payment, Reservation, Segment, User } from './data.ts';

const BAG_FEE = 50;
const INSURANCE_FEE = 30;
const DAY_MS = 86_400_000;

type Route = { origin: string; destination: string; date: string };
type Booking = Omit<Reservation, 'flights'> & { flights: Leg[]; payment_methods: Payment[] };
type Change<T> = { reservation_id: string; payment_id: string } & T;

const userOf = (db: Db, id: string): User => db.users.get(id) ?? fail('user not found');
const reservationOf = (db: Db, id: string): Reservation => db.reservations.get(id) ?? fail('reservation not found');
const isOnSale = (flight: Flight, date: string): boolean => own(flight.dates, date)?.status === 'available';
const offer = ({ dates, ...flight }: Flight, date: string): object => ({ ...flight, ...dates[date] });
const fares = (segments: Segment[]): number => total(segments.map(({ price }) => price));

function priced(db: Db, leg: Leg, cabin: Cabin, seats: number): Segment {
  const { flight_number: number, date } = leg;
  const { origin, destination, dates } = db.flights.get(number) ?? fail(`flight ${number} not found`);
  const day = own(dates, date) ?? fail(`flight ${number} not found on date ${date}`);
  if (day.status !== 'available') fail(`flight ${number} not available on date ${date}`);
  if (day.available_seats[cabin] < seats) fail(`not enough seats on flight ${number}`);
  return { ...leg, price: day.prices[cabin], origin, destination };
}

function charge(db: Db, reservation: Reservation, payment_id: string, amount: number): void {
  const method = own(userOf(db, reservation.user_id).payment_methods, payment_id) ?? fail('payment method not found');
  if (method.source === 'certificate') fail('certificate cannot be used to update reservation');
  if (method.source === 'gift_card') {
    if (method.amount < amount) fail('gift card balance is not enough');
    method.amount -= amount;
  }
  if (amount !== 0) reservation.payment_history.push({ payment_id, amount });
}

const handlers: Handlers<Db> = {
  think: () => '',
  transfer_to_human_agents: () => 'Transfer successful',
  list_all_airports: () => AIRPORTS,
  calculate: (_db, args: { expression: string }) => calculate(args.expression, 'invalid characters in expression'),
  get_user_details: (db, args: { user_id: string }) => userOf(db, args.user_id),
  get_reservation_details: (db, args: Reservation) =>
    db.reservations.get(args.reservation_id) ?? fail('user not found'),

  search_direct_flight: (db, { origin, destination, date }: Route) =>
    db.flights
      .all()
      .filter((flight) => flight.origin === origin && flight.destination === destination && isOnSale(flight, date))
      .map((flight) => offer(flight, date)),

  search_onestop_flight(db, { origin, destination, date }: Route) {
    const flights = db.flights.all();
    const firsts = flights.filter((flight) => flight.origin === origin && isOnSale(flight, date));
    return firsts.flatMap((first) => {
      const arrival = first.scheduled_arrival_time_est;
      const onward = arrival.includes('+1') ? new Date(Date.parse(date) + DAY_MS).toISOString().slice(0, 10) : date;
      return flights
        .filter((second) => second.origin === first.destination && second.destination === destination)
        .filter((second) => arrival <= second.scheduled_departure_time_est && isOnSale(second, onward))
        .map((second) => [
          { ...offer(first, date), date },
          { ...offer(second, date), date: onward },
        ]);
    });
  },

  book_reservation(db, { payment_methods: payments, ...booking }: Booking) {
    const { payment_methods: methods, reservations } = userOf(db, booking.user_id);
    const seats = booking.passengers.length;
    const flights = booking.flights.map((leg) => priced(db, leg, booking.cabin, seats));
    const spent = payments.map(({ payment_id, amount }) => {
      const method = own(methods, payment_id) ?? fail(`payment method ${payment_id} not found`);
      if (method.source !== 'credit_card' && method.amount < amount)
        fail(`not enough balance in payment method ${payment_id}`);
      return { method, amount };
    });
    const insurance = booking.insurance === 'yes' ? INSURANCE_FEE : 0;
    const price = (fares(flights) + insurance) * seats + BAG_FEE * booking.nonfree_baggages;
    const paid = total(payments.map(({ amount }) => amount));
    if (paid !== price) fail(`payment amount does not add up, total price is ${price}, but paid ${paid}`);

    for (const { method, amount } of spent) {
      if (method.source === 'gift_card') method.amount -= amount;
      if (method.source === 'certificate') delete methods[method.id];
    }
    const reservation_id = ['HATHAT', 'HATHAU'].find((id) => !db.reservations.get(id)) ?? 'HATHAV';
    reservations.push(reservation_id);
    const created_at = '2024-05-15T15:00:00';
    return db.reservations.set(reservation_id, {
      ...booking,
      ...{ reservation_id, flights, payment_history: payments, created_at },
    });
  },

  cancel_reservation(db, args: Reservation) {
    const reservation = reservationOf(db, args.reservation_id);
    const { payment_history: history } = reservation;
    history.push(...history.map(({ payment_id, amount }) => ({ payment_id, amount: -amount })));
    return Object.assign(reservation, { status: 'cancelled' });
  },

  update_reservation_flights(db, args: Change<{ cabin: Cabin; flights: Leg[] }>) {
    const reservation = reservationOf(db, args.reservation_id);
    const seats = reservation.passengers.length;
    const keepable = args.cabin === reservation.cabin ? reservation.flights : [];
    const flights = args.flights.map((leg) => {
      const kept = keepable.find(({ flight_number, date }) => flight_number === leg.flight_number && date === leg.date);
      return kept ? { ...leg, ...kept } : priced(db, leg, args.cabin, seats);
    });
    charge(db, reservation, args.payment_id, (fares(flights) - fares(reservation.flights)) * seats);
    return Object.assign(reservation, { flights });
  },

  update_reservation_baggages(
    db,
    { reservation_id, payment_id, total_baggages, nonfree_baggages }: Change<Reservation>,
  ) {
    const reservation = reservationOf(db, reservation_id);
    charge(db, reservation, payment_id, BAG_FEE * Math.max(0, nonfree_baggages - reservation.nonfree_baggages));
    return Object.assign(reservation, { total_baggages, nonfree_baggages });
  },

  update_reservation_passengers(db, { reservation_id, passengers }: Reservation) {
    const reservation = reservationOf(db, reservation_id);
    if (passengers.length !== reservation.passengers.length) fail('number of passengers does not match');
    return Object.assign(reservation, { passengers });
  },

  send_certificate(db, { user_id, amount }: { user_id: string; amount: number }) {
    const { payment_methods: methods } = userOf(db, user_id);
    const id = ['certificate_3221322', 'certificate_3221323', 'certificate_3221324'].find((id) => !methods[id]);
    if (!id) return '';
    methods[id] = { source: 'certificate', amount, id };
    return `Certificate ${id} added to user ${user_id} with amount ${amount}.`;
  },
};

serveMock('airline', handlers, process.argv[2]);
