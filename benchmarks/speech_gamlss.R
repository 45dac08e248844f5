# R's side of benchmarks/speech.py. Prints JSON.
#   Rscript speech_gamlss.R time SCORES.csv REFITS     CPU seconds for Study Two's model
#   Rscript speech_gamlss.R study-one SCORES.csv       Study One's model and three-factor ANOVA
suppressPackageStartupMessages(library(gamlss))
arguments <- commandArgs(trailingOnly = TRUE)
scores <- read.csv(arguments[2])
for (name in names(Filter(is.character, scores))) scores[[name]] <- factor(scores[[name]], unique(scores[[name]]))
scores$y <- scores$num_correct / scores$num_items

inflated_beta <- function(formulas, data, ...) {
  do.call(gamlss, list(
    formula = as.formula(paste("y ~", formulas$mu)), nu.formula = as.formula(paste("~", formulas$nu)),
    tau.formula = as.formula(paste("~", formulas$tau)), family = BEINF(), data = data, trace = FALSE, ...
  ))
}
with_subjects <- function(formulas) lapply(formulas, paste, "+ random(subject)")

typical_subject <- function(fit, formulas, data) {
  predictor <- function(parameter) {
    design <- model.matrix(as.formula(paste("~", formulas[[parameter]])), data)
    as.vector(design %*% coef(fit, parameter)[colnames(design)])
  }
  list(mu = plogis(predictor("mu")), nu = exp(predictor("nu")), tau = exp(predictor("tau")))
}

timings <- function(refits) {
  formulas <- list(mu = "snr + condition", nu = "snr + condition", tau = "snr + condition")
  cpu <- function(work) sum(system.time(work)[1:2])
  fit <- inflated_beta(with_subjects(formulas), scores)
  fit_s <- min(replicate(3, cpu(inflated_beta(with_subjects(formulas), scores))))
  truth <- typical_subject(fit, formulas, scores)
  set.seed(1)
  refits_s <- cpu(for (sample in seq_len(refits)) {
    scores$y <- rBEINF(nrow(scores), truth$mu, fitted(fit, "sigma"), truth$nu, truth$tau)
    inflated_beta(with_subjects(formulas), scores)
  })
  list(fit_s = fit_s, refit_s = refits_s / refits)
}

three_factor_anova <- function() {
  counted <- scores[scores$trial > 4, ]
  cell <- interaction(counted$algorithm, counted$direction, counted$gender)
  wide <- tapply(counted$snr, list(counted$subject, cell), mean)
  within <- do.call(expand.grid, lapply(scores[c("algorithm", "direction", "gender")], levels))
  effects <- attr(terms(~ algorithm * direction * gender), "term.labels")
  sapply(effects, simplify = FALSE, function(effect) {
    upto <- match(effect, effects)
    spaces <- list(lm(wide ~ 1), M = reformulate(effects[1:upto]), X = reformulate(c("1", effects[seq_len(upto - 1)])), idata = within)
    table <- do.call(anova, c(spaces, test = "Spherical"))
    df <- c(table[["num Df"]][1], table[["den Df"]][1])
    result <- list(F = table$F[1], df = df, p = table[["Pr(>F)"]][1], gg_p = table[["G-G Pr"]][1])
    if (df[1] > 1) result$mauchly_p <- do.call(mauchly.test, spaces)$p.value
    result
  })
}

study_one <- function() {
  formulas <- list(mu = "snr + gender * algorithm", nu = "snr * algorithm + gender", tau = "gender * algorithm + snr * gender")
  tight <- function(formulas) inflated_beta(formulas, scores, c.crit = 1e-7, n.cyc = 200, i.control = glim.control(cc = 1e-7))
  plain <- tight(formulas)
  mixed <- tight(with_subjects(formulas))
  cells <- expand.grid(lapply(scores[c("gender", "algorithm")], function(f) factor(levels(f), levels(f))))
  conditions <- lapply(seq_len(nrow(cells)), function(row) {
    mean_at <- function(snr) with(typical_subject(mixed, formulas, cbind(cells[row, ], snr, row.names = NULL)), (mu + tau) / (1 + nu + tau))
    snr <- seq(-4, 12, 4)
    c(cells[row, ], list(snr = snr, mean = mean_at(snr), srt_db = uniroot(function(x) mean_at(x) - 0.5, c(-20, 20), tol = 1e-9)$root))
  })
  parameters <- c(mu = "mu", sigma = "sigma", nu = "nu", tau = "tau")
  list(
    formulas = formulas, deviance = deviance(plain), conditions = conditions, anova = three_factor_anova(),
    coefficients = lapply(parameters, function(parameter) as.list(coef(plain, parameter)))
  )
}

result <- if (arguments[1] == "time") timings(as.integer(arguments[3])) else study_one()
result$versions <- paste0(R.version.string, ", gamlss ", packageVersion("gamlss"))
cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = I(10), pretty = TRUE), "\n")
