# A help desk that handles late parcels. With no `keys`, the first start makes an admin key in .taskward/admin.key.

# To have Taskward run the agent below, name a model:
# model: { provider: openai, name: gpt-5-mini, api_key: '${OPENAI_API_KEY}' }

servers:
  shop:
    command: node
    args: [--import, tsx, shop/server.ts, .taskward/shop.db]
    timeout: 15s
  files:
    command: node
    args: [files.mjs, ./policies]
    allow: [read_text_file, list_directory]
    timeout: 5s

tools:
  shop_track: { rate: 3/60s }
  # A reworded reason makes no new payment. The shop checks all that it can before its one insert, so an error paid nothing.
  shop_{refund,coupon}: { identity: [order_id, amount], errors: no_effect }

knowledge:
  paths: [./policies]

roles:
  support:
    task_types: [return_processing, late_refund]
    intents: ['*']
    tools: ['shop_*', 'files_*']
  supervisor: { oversee: [return_processing, late_refund] }

task_types:
  return_processing:
    context: &context
      type: object
      required: [order_id, customer_tone, priority_level]
      properties:
        order_id: { type: string }
        customer_tone: { enum: [calm, worried, angry] }
        priority_level: { type: integer, minimum: 1, maximum: 5 }
    subject: order_id
    tools: [shop_lookup, 'files_*']
    start: [verify_delivery_delay, answer_question]
    memory: true
    agent:
      instructions: >
        You work at a shop's help desk. Look the order up, find out how late its parcel is, and give what the policies
        allow. Keep your replies short.
    intents: &intents
      verify_delivery_delay:
        description: Find out whether the parcel is late.
        params:
          type: object
          required: [tracking_number]
          properties: { tracking_number: { type: string } }
        tools: [shop_track]
        knowledge: { doc_type: return_policy }
        prompt: Decide whether parcel {{ params.tracking_number }} of order {{ context.order_id }} is late.
        next: [compensate]
      answer_question:
        description: Tell the customer what the policies allow.
        params:
          type: object
          required: [question]
          properties: { question: { type: string, description: In the customer's own words. } }
        knowledge: { doc_type: [return_policy, handbook] }
        history: true
        prompt: Answer from the background alone, and name the document.
        next: [verify_delivery_delay]
      compensate:
        description: Make up for a late parcel.
        tools: [shop_coupon, shop_refund]
        knowledge: { doc_type: return_policy }
        history: true
        prompt: Give what late-delivery.md allows, and no more. The customer is {{ context.customer_tone }}.
        require: >
          calls.exists(c, c.tool == "shop_track" && c.status == "success" &&
            c.result.order_id == task.context.order_id && c.result.days_late > 0)
        message: Compensation is for late parcels. Track this order's parcel first.
    rules: &rules # taskward.test.yaml has cases for these: run `taskward rules test`.
      - name: own-order
        tools: [shop_lookup, shop_coupon, shop_refund]
        facts:
          order: &order { tool: shop_lookup, args: { order_id: args.order_id } }
        require: args.order_id == task.context.order_id && facts.order.user_id == task.user_id
        message: This task covers only the customer's own order.
      - name: by-days-late
        tools: [shop_coupon, shop_refund]
        facts:
          order: *order
          parcel: { tool: shop_track, args: { tracking_number: facts.order.tracking_number } }
        require: >
          facts.parcel.days_late >= 8 ? tool == "shop_refund" || args.amount <= 50 :
          facts.parcel.days_late >= 3 && tool == "shop_coupon" && args.amount <= 20
        message: From 3 days late the customer gets a coupon of 20, and from 8 days a coupon of 50 or a refund.
      - name: one-coupon
        tools: [shop_coupon]
        require: subject_writes.all(c, c.status == "error")
        message: This order has been compensated already.
      - name: refund-cap
        tools: [shop_refund]
        require: >
          args.amount +
          sum(subject_writes.filter(c, c.tool == "shop_refund" && c.status != "error").map(c, c.args.amount)) <= 500
        message: Refunds on one order may not pass 500.
      - name: large-refund
        tools: [shop_refund]
        approve_if: args.amount > 200
        message: A supervisor approves any refund over 200.

  # The same intents and rules, taken by a workflow.
  late_refund:
    workflow: ./late-refund.ts
    context: *context
    subject: order_id
    tools: [shop_lookup]
    start: [verify_delivery_delay]
    intents: *intents
    rules: *rules
