# Cases for the rules in taskward.yaml: `taskward rules test`. They need no data.

defaults:
  task: { type: retail_support, user_id: ann }
  calls:
    - { tool: retail_find_user_id_by_email, effect: read, result: ann }
    - tool: retail_get_product_details
      effect: read
      result:
        { product_id: lamp, variants: { blue-lamp: { available: true, price: 75 }, green-lamp: { available: false } } }
  facts:
    user:
      payment_methods:
        { visa: { source: credit_card }, paypal: { source: paypal }, gift: { source: gift_card, balance: 30 } }
    order: &order
      user_id: ann
      status: pending
      items: [{ item_id: red-lamp, product_id: lamp, price: 40 }, { item_id: mug, product_id: mugs }]
      payment_history: [{ payment_method_id: visa, amount: 50 }]

cases:
  - name: another customer's profile
    tool: retail_get_user_details
    args: { user_id: bob }
    expect: refuse
    rule: own-account
  - name: another customer's order
    tool: retail_get_order_details
    task: { user_id: bob }
    expect: refuse
    rule: own-order
  - name: a cancellation before the customer is found
    tool: retail_cancel_pending_order
    args: { reason: no longer needed }
    calls: []
    expect: allow
    observed: [authenticated]
  - name: a cancellation for another reason
    tool: retail_cancel_pending_order
    args: { reason: too dear }
    expect: refuse
    rule: cancel-reason
  - name: a new address after the items were changed
    tool: retail_modify_pending_order_address
    facts: { order: { <<: *order, status: pending (item modified) } }
    expect: refuse
    rule: still-pending
  - name: a gift card that does not cover the order
    tool: retail_modify_pending_order_payment
    args: { payment_method_id: gift }
    expect: refuse
    rule: new-payment-method

  - name: another colour of the same product
    tool: retail_modify_pending_order_items
    args: &swap { item_ids: [red-lamp], new_item_ids: [blue-lamp], payment_method_id: visa }
    expect: allow
  - name: a lamp for a mug
    tool: retail_modify_pending_order_items
    args: { <<: *swap, item_ids: [mug] }
    expect: refuse
    rule: same-product
  - name: a variant that is sold out
    tool: retail_modify_pending_order_items
    args: { <<: *swap, new_item_ids: [green-lamp] }
    expect: refuse
    rule: same-product
  - name: an item for itself
    tool: retail_modify_pending_order_items
    args: { <<: *swap, new_item_ids: [red-lamp] }
    expect: refuse
    rule: another-variant
  - name: a gift card that does not cover the difference
    tool: retail_modify_pending_order_items
    args: { <<: *swap, payment_method_id: gift }
    expect: refuse
    rule: difference-method

  - name: an exchange before delivery
    tool: retail_exchange_delivered_order_items
    args: *swap
    expect: refuse
    rule: delivered
  - name: a refund to a method that did not pay
    tool: retail_return_delivered_order_items
    args: { item_ids: [mug], payment_method_id: paypal }
    facts: &delivered { order: { <<: *order, status: delivered } }
    expect: refuse
    rule: refund-method
  - name: one mug is returned twice
    tool: retail_return_delivered_order_items
    args: { item_ids: [mug, mug], payment_method_id: gift }
    facts: *delivered
    expect: refuse
    rule: ordered-items
