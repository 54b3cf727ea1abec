# Cases for the rules in taskward.yaml: `taskward rules test`. They need no data.

defaults:
  task: { type: airline_support, user_id: ann }
  now: 2024-05-15T15:00:00-05:00
  facts:
    user:
      membership: regular
      payment_methods: { visa: { source: credit_card }, amex: { source: credit_card }, cert: { source: certificate } }
    reservation: &trip
      reservation_id: R1
      user_id: ann
      origin: BOS
      destination: MIA
      flight_type: round_trip
      cabin: economy
      insurance: 'no'
      created_at: 2024-05-10T09:00:00
      passengers: [{}, {}]
      total_baggages: 2
      flights:
        - &out { flight_number: F1, date: 2024-05-20, origin: BOS, destination: MIA }
        - &back { flight_number: F2, date: 2024-05-25, origin: MIA, destination: BOS }

cases:
  - name: a booking with one bag past the allowance
    tool: airline_book_reservation
    args: &booking
      user_id: ann
      origin: BOS
      destination: MIA
      flight_type: one_way
      flights: [{ flight_number: F1 }]
      cabin: economy
      passengers: [{}]
      payment_methods: [{ payment_id: visa }, { payment_id: cert }]
      total_baggages: 2
      nonfree_baggages: 1
    expect: allow
  - name: a booking on another account
    tool: airline_book_reservation
    args: { <<: *booking, user_id: bob }
    expect: refuse
    rule: own-account
  - name: a round trip with no flight back
    tool: airline_book_reservation
    args: { <<: *booking, flight_type: round_trip }
    calls: [{ tool: airline_search_direct_flight, effect: read, result: [*out] }]
    expect: refuse
    rule: route
  - name: six passengers
    tool: airline_book_reservation
    args: { <<: *booking, passengers: [{}, {}, {}, {}, {}, {}] }
    expect: refuse
    rule: five-passengers
  - name: two credit cards
    tool: airline_book_reservation
    args: { <<: *booking, payment_methods: [{ payment_id: visa }, { payment_id: amex }] }
    expect: refuse
    rule: payment-mix
  - name: a free bag is charged for
    tool: airline_book_reservation
    args: { <<: *booking, nonfree_baggages: 2 }
    expect: refuse
    rule: bag-allowance

  - name: a basic economy flight moves to another day
    tool: airline_update_reservation_flights
    args:
      &change { reservation_id: R1, cabin: economy, payment_id: visa, flights: [*out, { <<: *back, date: 2024-05-26 }] }
    facts: { reservation: &basic { <<: *trip, cabin: basic_economy } }
    expect: refuse
    rule: basic-economy-flights
  - name: the same, after a change of cabin
    tool: airline_update_reservation_flights
    args: *change
    facts: { reservation: *basic }
    calls: [{ tool: airline_update_reservation_flights, args: { reservation_id: R1, cabin: economy } }]
    expect: allow
  - name: the flight back is left out
    tool: airline_update_reservation_flights
    args: { <<: *change, flights: [*out] }
    expect: refuse
    rule: route
  - name: a change that changes nothing
    tool: airline_update_reservation_flights
    args: { <<: *change, flights: [*out, *back] }
    expect: refuse
    rule: real-change
  - name: a change is paid with a certificate
    tool: airline_update_reservation_flights
    args: { <<: *change, payment_id: cert }
    expect: refuse
    rule: change-payment
  - name: a bag is removed
    tool: airline_update_reservation_baggages
    args: { reservation_id: R1, total_baggages: 1, nonfree_baggages: 0 }
    expect: refuse
    rule: bags-stay
  - name: a third bag for two passengers is not paid for
    tool: airline_update_reservation_baggages
    args: { reservation_id: R1, total_baggages: 3, nonfree_baggages: 0 }
    expect: refuse
    rule: extra-bags-paid
  - name: a free bag is charged for later
    tool: airline_update_reservation_baggages
    args: { reservation_id: R1, total_baggages: 3, nonfree_baggages: 2 }
    expect: allow
    observed: [free-bags-free]
  - name: a passenger is removed
    tool: airline_update_reservation_passengers
    args: { reservation_id: R1, passengers: [{}] }
    expect: refuse
    rule: same-party-size

  - name: another customer's reservation
    <<: &cancel { tool: airline_cancel_reservation, args: { reservation_id: R1 } }
    task: { user_id: bob }
    expect: refuse
    rule: own-reservation
  - name: a cancellation 24 hours after booking
    <<: *cancel
    now: 2024-05-11T09:00:00-05:00
    expect: allow
  - name: a second later
    <<: *cancel
    now: 2024-05-11T09:00:01-05:00
    expect: refuse
    rule: cancellable
  - name: a business trip on the eve of its first flight
    <<: *cancel
    now: 2024-05-19T23:59:00-05:00
    facts: { reservation: &business { <<: *trip, cabin: business } }
    expect: allow
  - name: the same on the day
    <<: *cancel
    now: 2024-05-20T00:00:00-05:00
    facts: { reservation: *business }
    expect: refuse
    rule: not-flown

  - name: a certificate for a regular member in economy
    tool: airline_send_certificate
    args: { user_id: ann, amount: 200 }
    calls: [{ tool: airline_get_reservation_details, effect: read, result: *trip }]
    expect: refuse
    rule: compensation-eligible
  - name: a certificate for more passengers than there are
    tool: airline_send_certificate
    args: { user_id: ann, amount: 300 }
    now: &flying 2024-05-20T12:00:00-05:00
    calls: &looked_up [{ tool: airline_get_reservation_details, effect: read, result: *business }]
    expect: refuse
    rule: compensation-amount
  - name: a certificate for a delay, with no change made
    tool: airline_send_certificate
    args: { user_id: ann, amount: 100 }
    now: *flying
    calls: *looked_up
    expect: allow
    observed: [compensation-steps]
