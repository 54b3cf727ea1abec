# An agent that writes the weekly sales report from a folder of notes and a read-only database.
#   npx taskward run weekly_report "Write the report for week 2026-W52." --config examples/weekly-report/taskward.yaml

model: { provider: openai, name: gpt-5-mini, api_key: '${OPENAI_API_KEY}' }

# Both servers can search. Each tool's name starts with its server's, so the model cannot mix them up.
servers:
  files:
    command: node
    args: [files.mjs, ./reports]
    allow: [search_files, read_text_file, write_file]
  db: { module: ./sales.ts }

tools:
  db_query: { guards: { sql: { read_only: sqlite, tables: [sales] } } }

task_types:
  weekly_report:
    tools: ['files_*', 'db_*']
    rules:
      - name: reports-only
        tools: [files_write_file]
        require: args.path.matches("^week-[0-9]{4}-W[0-9]{2}[.]md$")
        message: Save a report as week-2026-W52.md, for example. The notes may not be changed.
    agent:
      instructions: >
        You write the weekly sales report. Take every figure from the database, and the reasons from the team's notes.
        Save the report as a Markdown file named for its week, then say in two sentences how the week went.
      max_steps: 15
