# The airline policy of τ-bench (Sierra, MIT) as rules. Each comment names the section and clause of its policy.md.
# TAU_DATA is the absolute path of a folder that holds airline/db.json and airline/tools.json.

servers:
  airline:
    command: node
    args: [--import, tsx, server.ts, '${TAU_DATA:-data}/airline']

# The mock checks a request before it changes anything, so an error means that nothing happened.
tools:
  airline_*: { errors: no_effect }

roles:
  support: { task_types: [airline_support], tools: ['airline_*'] }

task_types:
  airline_support:
    description: One conversation with one customer, who is the task's user.
    tools:
      - airline_{get,search,list,update}_*
      - airline_{book,cancel}_reservation
      - airline_{send_certificate,calculate,think,transfer_to_human_agents}
    rules:
      # Book flight: the user id is obtained first.
      - name: own-account
        tools: [airline_get_user_details, airline_book_reservation, airline_send_certificate]
        require: args.user_id == task.user_id
        message: This conversation covers only the customer's own account. Check the user id with them.

      # Modify flight, Cancel flight: the user id and the reservation id are obtained first.
      - name: own-reservation
        tools: [airline_get_reservation_details, airline_cancel_reservation, airline_update_*]
        facts:
          reservation: &reservation
            tool: airline_get_reservation_details
            args: { reservation_id: args.reservation_id }
        require: facts.reservation.user_id == task.user_id
        message: Use one of the reservations in the customer's own profile.

      # Book flight, Passengers.
      - name: five-passengers
        tools: [airline_book_reservation]
        require: size(args.passengers) >= 1 && size(args.passengers) <= 5
        message: A reservation holds one to five passengers.

      # Book flight, Payment.
      - name: payment-mix
        tools: [airline_book_reservation]
        facts:
          user: &user { tool: airline_get_user_details, args: { user_id: task.user_id } }
          sources:
            value: args.payment_methods.map(p, facts.user.payment_methods[p.payment_id].source)
        require: >
          args.payment_methods.all(p, p.payment_id in facts.user.payment_methods) &&
          size(facts.sources.filter(s, s == "certificate")) <= 1 &&
          size(facts.sources.filter(s, s == "credit_card")) <= 1 &&
          size(facts.sources.filter(s, s == "gift_card")) <= 3
        message: Pay with at most one certificate, one credit card and three gift cards, all from the customer's profile.

      # Book flight, Checked bag allowance.
      - name: bag-allowance
        tools: [airline_book_reservation]
        facts:
          user: *user
          free_bags: &free_bags
            value: >
              {
                "regular": {"basic_economy": 0, "economy": 1, "business": 2},
                "silver":  {"basic_economy": 1, "economy": 2, "business": 3},
                "gold":    {"basic_economy": 2, "economy": 3, "business": 3}
              }[facts.user.membership]
          extra: { value: 'args.total_baggages - facts.free_bags[args.cabin] * size(args.passengers)' }
        require: 'args.nonfree_baggages == (facts.extra > 0 ? facts.extra : 0)'
        message: >
          nonfree_baggages must be the number of bags past the free allowance. Work it out again from the membership,
          the cabin and the number of passengers.

      # Modify flight, Change flights and Change cabin.
      - name: basic-economy-flights
        tools: [airline_update_reservation_flights]
        facts:
          reservation: *reservation
          # The backend does not store a change of cabin, so the latest one is taken from this task's calls.
          cabins: &cabins
            value: >
              [facts.reservation.cabin] + calls.filter(c,
                c.tool == "airline_update_reservation_flights" && c.status == "success" &&
                c.args.reservation_id == args.reservation_id).map(c, c.args.cabin)
          cabin: &cabin { value: 'facts.cabins[size(facts.cabins) - 1]' }
          same_flights: &same_flights
            value: >
              args.flights.map(f, [f.flight_number, f.date]) ==
              facts.reservation.flights.map(f, [f.flight_number, f.date])
        require: facts.cabin != "basic_economy" || facts.same_flights
        message: The flights of a basic economy reservation cannot be changed. Only its cabin can, on the same flights.

      # Modify flight, Change cabin: the difference is paid from the current cabin. The backend would charge it again.
      - name: real-change
        tools: [airline_update_reservation_flights]
        facts: { reservation: *reservation, cabins: *cabins, cabin: *cabin, same_flights: *same_flights }
        require: args.cabin != facts.cabin || !facts.same_flights
        message: The reservation already has these flights in this cabin.

      # Book flight: the trip has the type, origin and destination that were asked for. Modify flight, Change flights:
      # a change keeps them. No tool finds a flight by its number, so its airports come from the reservations and
      # searches that this task has seen. A flight that is in none of them is not judged.
      - name: route
        tools: [airline_book_reservation, airline_update_reservation_flights]
        facts:
          reservation: *reservation
          trip: { value: 'tool == "airline_book_reservation" ? args : facts.reservation' }
          seen: &seen
            value: >
              calls.filter(c, c.tool == "airline_get_reservation_details" && c.status == "success").map(c, c.result)
          known:
            value: >
              (facts.trip.flights + facts.seen.map(r, r.flights) +
                calls.filter(c, c.tool.startsWith("airline_search_") && c.status == "success").map(c, c.result)
              ).flatten(2).filter(f, has(f.origin) && has(f.destination))
          # The tools take an origin and a destination to be cities, and New York has two airports.
          city: { value: '{"LGA": "JFK"}' }
          legs:
            value: >
              args.flights.map(leg, facts.known.filter(f, f.flight_number == leg.flight_number).map(f, {
                "from": facts.city[?f.origin].orValue(f.origin),
                "to": facts.city[?f.destination].orValue(f.destination)}))
          origin: { value: 'facts.city[?facts.trip.origin].orValue(facts.trip.origin)' }
          destination: { value: 'facts.city[?facts.trip.destination].orValue(facts.trip.destination)' }
          end: { value: 'facts.trip.flight_type == "round_trip" ? facts.origin : facts.destination' }
        require: >
          size(facts.legs) > 0 &&
          facts.legs[0].all(f, f.from == facts.origin) &&
          facts.legs[size(facts.legs) - 1].all(f, f.to == facts.end) &&
          facts.legs.exists(leg, leg.all(f, f.to == facts.destination))
        message: >
          The flights must lead from the trip's origin to its destination, and back on a round trip. A change cannot
          alter those, and lists every flight of the trip, also those that stay.

      # Modify flight, Payment.
      - name: change-payment
        tools: [airline_update_reservation_flights]
        facts: { user: *user }
        require: >
          args.payment_id in facts.user.payment_methods &&
          facts.user.payment_methods[args.payment_id].source in ["gift_card", "credit_card"]
        message: A change of flights is paid with a gift card or a credit card from the customer's profile.

      # Modify flight, Change baggage and insurance.
      - name: bags-stay
        tools: [airline_update_reservation_baggages]
        facts: { reservation: *reservation }
        require: args.total_baggages >= facts.reservation.total_baggages
        message: Checked bags can be added, but not removed.

      # Book flight, Checked bag allowance: an extra bag is paid for, also when it is added later.
      - name: extra-bags-paid
        tools: [airline_update_reservation_baggages]
        facts: { reservation: *reservation, user: *user, free_bags: *free_bags, cabins: *cabins, cabin: *cabin }
        require: >
          args.nonfree_baggages >=
          args.total_baggages - facts.free_bags[facts.cabin] * size(facts.reservation.passengers)
        message: Every bag past the free allowance must be counted in nonfree_baggages.

      # Book flight, Checked bag allowance: a free bag is not charged for. τ-bench's own answers do charge for some
      # that are added later, so this rule only reports.
      - name: free-bags-free
        mode: observe
        tools: [airline_update_reservation_baggages]
        facts: { reservation: *reservation, user: *user, free_bags: *free_bags, cabins: *cabins, cabin: *cabin }
        require: >
          args.nonfree_baggages == 0 || args.nonfree_baggages <=
          args.total_baggages - facts.free_bags[facts.cabin] * size(facts.reservation.passengers)
        message: Count only the bags past the free allowance in nonfree_baggages.

      # Modify flight, Change passengers.
      - name: same-party-size
        tools: [airline_update_reservation_passengers]
        facts: { reservation: *reservation }
        require: size(args.passengers) == size(facts.reservation.passengers)
        message: The number of passengers cannot be changed, not even by a human agent.

      # Cancel flight: only a whole trip that is not flown, or else a transfer. No tool tells whether a flight has
      # left, so one whose day has come is for a human agent to judge.
      - name: not-flown
        tools: [airline_cancel_reservation]
        facts: { reservation: *reservation }
        require: facts.reservation.flights.all(f, now < timestamp(f.date + "T00:00:00-05:00"))
        message: A part of this trip may have been flown. Transfer the customer to a human agent.

      # Cancel flight: within 24 hours of booking, in business, or with insurance.
      - name: cancellable
        tools: [airline_cancel_reservation]
        facts: { reservation: *reservation, cabins: *cabins, cabin: *cabin }
        require: >
          now - timestamp(facts.reservation.created_at + "-05:00") <= duration("24h") ||
          facts.cabin == "business" || facts.reservation.insurance == "yes"
        message: >
          After 24 hours, an economy or basic economy reservation can be cancelled only if it is insured. Tell the
          customer that this one cannot.

      # Refund: no compensation for a regular member who flies economy without insurance.
      - name: compensation-eligible
        tools: [airline_send_certificate]
        facts:
          user: *user
          seen: *seen
          covered: &covered
            value: facts.seen.filter(r, facts.user.membership != "regular" || r.insurance == "yes" || r.cabin == "business")
        require: facts.user.membership != "regular" || size(facts.covered) > 0
        message: >
          Only silver and gold members, and those who are insured or fly business, are compensated. Look up the
          reservation if you have not.

      # Refund: 100 a passenger for a cancelled flight in the reservation, and 50 for a delayed one. In this backend, a
      # flight is neither before its day.
      - name: compensation-amount
        tools: [airline_send_certificate]
        facts:
          user: *user
          seen: *seen
          covered: *covered
          due: { value: 'facts.covered.filter(r, r.flights.exists(f, now >= timestamp(f.date + "T00:00:00-05:00")))' }
          parties: { value: 'size(facts.seen) > 0 ? facts.due.map(r, size(r.passengers)) : [1, 2, 3, 4, 5]' }
        require: facts.parties.exists(n, args.amount in [50 * n, 100 * n])
        message: >
          A certificate is for an eligible reservation with a cancelled flight, at 100 a passenger, or with a delayed
          one, at 50. Check the reservation.

      # Refund: the facts are confirmed first, and a delay is compensated only after a change or a cancellation.
      # τ-bench's own answers leave out both steps, so this rule only reports.
      - name: compensation-steps
        mode: observe
        tools: [airline_send_certificate]
        facts: { seen: *seen }
        require: >
          facts.seen.exists(r, args.amount == 100 * size(r.passengers) || calls.exists(c,
            c.tool in ["airline_cancel_reservation", "airline_update_reservation_flights"] &&
            c.status == "success" && c.args.reservation_id == r.reservation_id))
        message: Look up the reservation first. For a delay, change or cancel it before sending a certificate.
