id: newsroom
lang: en
charter:
  name: Newsroom
  goal: Publish a weekly article
  criteria: [The article follows the style guide]
agents:
  - {id: ceo, creator: master, name: CEO, duty: Drafts the strategy}
  - {id: cto, creator: master, name: CTO, duty: Inspects each article}
  - {id: coo, creator: master, name: COO, duty: Creates the roles}
  - {id: writer, creator: coo, name: Staff writer, duty: Writes the article}
pipeline:
  - {id: write, role: writer, task: Write the article, outputs: [article.md]}
