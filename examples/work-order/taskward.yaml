# A workflow that turns a fault report, in Chinese or English, into a ticket with repair steps.
#   npx taskward run work_order "打印机卡纸，型号HP MFP M435" --config examples/work-order/taskward.yaml

model: { provider: openai, name: gpt-5-mini, api_key: '${OPENAI_API_KEY}' }

servers:
  desk: { module: ./desk.ts }

task_types:
  work_order:
    workflow: ./graph.ts
    start: [diagnose]
    intents:
      diagnose: { tools: [desk_manual], next: [file_ticket] }
      file_ticket: { tools: [desk_create_ticket], next: [] }
