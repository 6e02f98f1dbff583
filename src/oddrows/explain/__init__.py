"""Why a row got its score: findings, causes, similar rows and sentences."""
