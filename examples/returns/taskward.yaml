# A help desk that handles late parcels. With no `keys`, the first start makes an admin key in .taskward/admin.key.

servers:
  shop:
    command: node
    args: [--import, tsx, shop/server.ts, .taskward/shop.db]
    timeout: 15s
  files:
    command: node
    args: [../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js, ./policies]
    allow: [read_text_file, list_directory]
    timeout: 5s

tools:
  shop_track: { rate: 3/60s }

roles:
  support:
    task_types: [return_processing]
    intents: ['*']
    tools: ['shop_*', 'files_*']
  supervisor: { oversee: [return_processing] }

task_types:
  return_processing:
    context:
      type: object
      required: [order_id, customer_tone, priority_level]
      properties:
        order_id: { type: string }
        customer_tone: { enum: [calm, worried, angry] }
        priority_level: { type: integer, minimum: 1, maximum: 5 }
    subject: order_id
    tools: [shop_lookup, 'files_*']
    start: [verify_delivery_delay]
    intents:
      verify_delivery_delay:
        description: Find out whether the parcel is late.
        params:
          type: object
          required: [tracking_number]
          properties: { tracking_number: { type: string } }
        tools: [shop_track]
        prompt: Decide whether parcel {{ params.tracking_number }} of order {{ context.order_id }} is late.
        next: [compensate]
      compensate:
        description: Make up for a late parcel.
        tools: [shop_coupon, shop_refund]
        prompt: Give what late-delivery.md allows, and no more. The customer is {{ context.customer_tone }}.
