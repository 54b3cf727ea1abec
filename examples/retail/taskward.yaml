# The retail policy of τ²-bench (Sierra, MIT) as rules. Each comment names the section and clause of its policy.md.
# TAU_DATA is the absolute path of a folder that holds retail/db.json and retail/tools.json.

servers:
  retail:
    command: node
    args: [--import, tsx, server.ts, '${TAU_DATA:-data}/retail']

# The mock checks a request before it changes anything, so an error means that nothing happened.
tools:
  retail_*: { errors: no_effect }

roles:
  support: { task_types: [retail_support], tools: ['retail_*'] }

task_types:
  retail_support:
    description: One conversation with one customer, who is the task's user.
    tools:
      - retail_{get,find,list,modify}_*
      - retail_cancel_pending_order
      - retail_{return,exchange}_delivered_order_items
      - retail_{calculate,transfer_to_human_agents}
    rules:
      # Opening paragraphs: one user a conversation.
      - name: own-account
        tools: [retail_get_user_details, retail_modify_user_address]
        require: args.user_id == task.user_id
        message: This conversation covers only the customer's own account.

      # Opening paragraphs: requests about any other user are denied.
      - name: own-order
        tools: [retail_get_order_details, retail_*_pending_order*, retail_*_delivered_order_items]
        facts:
          order: &order { tool: retail_get_order_details, args: { order_id: args.order_id } }
        require: facts.order.user_id == task.user_id
        message: Use one of the orders in the customer's own profile. An order id starts with "#W".

      # Opening paragraphs: the user is found by email, or by name and zip code. Whoever opened the task has already
      # said who the user is, and the two rules above hold to that, so this one only reports.
      - name: authenticated
        mode: observe
        tools: [retail_modify_*, retail_cancel_pending_order, retail_*_delivered_order_items]
        require: calls.exists(c, c.tool.startsWith("retail_find_user_id_") && c.result == task.user_id)
        message: Find the customer by email, or by name and zip code, first.

      # Cancel pending order, Modify pending order: the status is "pending". Modify items: nothing follows that change.
      - name: still-pending
        tools: [retail_*_pending_order*]
        facts: { order: *order }
        require: facts.order.status == "pending"
        message: Only a pending order whose items have not been changed can be modified or cancelled.

      # Cancel pending order: the two reasons.
      - name: cancel-reason
        tools: [retail_cancel_pending_order]
        require: args.reason in ["no longer needed", "ordered by mistake"]
        message: The reason must be "no longer needed" or "ordered by mistake". Ask the customer which it is.

      # Return delivered order, Exchange delivered order: the status is "delivered". Generic action rules: once an order.
      - name: delivered
        tools: [retail_*_delivered_order_items]
        facts: { order: *order }
        require: facts.order.status == "delivered"
        message: Only a delivered order can be returned or exchanged, and only once.

      # Modify payment.
      - name: new-payment-method
        tools: [retail_modify_pending_order_payment]
        facts:
          order: *order
          user: &user { tool: retail_get_user_details, args: { user_id: task.user_id } }
          method: &method { value: 'facts.user.payment_methods[args.payment_method_id]' }
          paid: { value: 'facts.order.payment_history[0]' }
        require: >
          args.payment_method_id in facts.user.payment_methods &&
          args.payment_method_id != facts.paid.payment_method_id &&
          (facts.method.source != "gift_card" || facts.method.balance >= facts.paid.amount)
        message: Choose another of the customer's payment methods. A gift card must cover the whole order.

      # Return delivered order: where the refund goes.
      - name: refund-method
        tools: [retail_return_delivered_order_items]
        facts: { order: *order, user: *user, method: *method }
        require: >
          args.payment_method_id == facts.order.payment_history[0].payment_method_id ||
          (args.payment_method_id in facts.user.payment_methods && facts.method.source == "gift_card")
        message: A refund goes to the original payment method, or to a gift card that the customer has.

      # Return delivered order, Modify items, Exchange delivered order: the items are the order's.
      - name: ordered-items
        tools: [retail_*_order_items]
        facts: { order: *order }
        require: >
          size(args.item_ids) > 0 && args.item_ids.all(id,
            size(args.item_ids.filter(other, other == id)) <= size(facts.order.items.filter(i, i.item_id == id)))
        message: List only items of this order, each no more often than it was ordered.

      # Modify items, Exchange delivered order: an available variant of the same product. A rule cannot look up one
      # product for each item, so it uses those that this task has read. The backend checks the rest.
      - name: same-product
        tools: [retail_modify_pending_order_items, retail_exchange_delivered_order_items]
        facts:
          order: *order
          products: &products
            value: calls.filter(c, c.tool == "retail_get_product_details" && c.status == "success").map(c, c.result)
          old: { value: 'facts.order.items.filter(i, i.item_id in args.item_ids).map(i, i.product_id)' }
        require: >
          size(args.new_item_ids) == size(args.item_ids) && args.new_item_ids.all(id, facts.products.all(p,
            !(id in p.variants) || (p.variants[id].available && p.product_id in facts.old)))
        message: Give one new item for each old one. It must be an available variant of the same product.

      # Modify items: the new item has another option than the old one.
      - name: another-variant
        tools: [retail_modify_pending_order_items]
        require: args.new_item_ids != args.item_ids
        message: The new items must differ from the old ones.

      # Modify items, Exchange delivered order: a payment method for the difference, which a gift card must cover.
      - name: difference-method
        tools: [retail_modify_pending_order_items, retail_exchange_delivered_order_items]
        facts:
          order: *order
          user: *user
          method: *method
          products: *products
          paid: { value: 'args.item_ids.map(id, facts.order.items.filter(i, i.item_id == id)[0].price)' }
          # A variant that this task has not read counts for nothing here.
          prices:
            value: >
              args.new_item_ids.map(id,
                (facts.products.filter(p, id in p.variants).map(p, p.variants[id].price) + [0])[0])
        require: >
          args.payment_method_id in facts.user.payment_methods &&
          (facts.method.source != "gift_card" || facts.method.balance >= sum(facts.prices) - sum(facts.paid))
        message: The price difference needs one of the customer's payment methods. A gift card must cover all of it.
