# Opens the database and the broker to workers on other machines. Neither is encrypted, so use a private network.
services:
  database:
    ports: ["${PRIVATE_ADDRESS:?Set it in .env}:5432:5432"]
  broker:
    ports: ["${PRIVATE_ADDRESS:?Set it in .env}:6379:6379"]
